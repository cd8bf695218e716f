"""Contract rules: what they are, whether they make sense, and the one engine that runs them."""
