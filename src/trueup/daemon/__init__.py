"""When to act: triggers, schedule, metrics and audit delivery."""
