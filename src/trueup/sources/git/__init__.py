"""Commits as a source: fetched into a bare cache and read from its objects, never from a checkout."""
