"""Run a suite's checks on its data. Nothing here knows the workspace: a `Task` gives an `Outcome`."""
