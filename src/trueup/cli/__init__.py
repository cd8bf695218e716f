"""The `trueup` command: read arguments, call one function, render."""
