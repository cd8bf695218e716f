"""To and from Great Expectations: its suites, and its validation results."""
