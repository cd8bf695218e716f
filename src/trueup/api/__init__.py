"""HTTP: read a request, call one service, render the reply."""
