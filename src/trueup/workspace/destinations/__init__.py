"""What the workspace remembers of each destination, and of the remote objects there."""
