"""Runs of suites: what is due, who holds it, and what it left behind.

Whoever changes any of a suite's rows here holds the lock on its resource, except to renew a lease.
"""
