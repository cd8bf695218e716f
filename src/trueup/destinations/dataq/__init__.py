"""Suites on a DataQ server, old or new, or on another trueup."""
