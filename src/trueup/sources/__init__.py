"""Where documents come from: git commits and folders on disk."""
