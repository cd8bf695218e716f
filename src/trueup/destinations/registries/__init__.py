"""What the adapters of schema registries share."""
