"""One pass: read, plan, hold, apply, report."""
