"""Bytes to data and back, with line numbers."""
