"""The suite document, the check catalog and the difference between two suites. Pure."""
