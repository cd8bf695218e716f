"""Callers that another system vouches for, and the dashboard's sessions."""
