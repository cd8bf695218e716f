"""What a person can ask for, with access checks, once for every entry point."""
