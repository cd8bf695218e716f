"""Contracts as the clients of a schema registry list, fetch and change them."""
