"""Confluent's schema registry and those that speak its API: Confluent Cloud, Karapace and Redpanda."""
