"""A GitOps daemon for data-quality suites and data contracts."""
