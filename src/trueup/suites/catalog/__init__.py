"""The check types as one table, and what is derived from it: validation, a JSON Schema, a docs page."""
