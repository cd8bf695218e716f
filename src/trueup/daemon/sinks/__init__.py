"""Deliver audit events: at least once, in order, and never from inside a pass."""
