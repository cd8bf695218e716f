"""Try a contract's rules on records: a stored contract's in a worker process, a file's in this one."""
