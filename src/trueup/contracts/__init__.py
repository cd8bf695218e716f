"""Data contracts: schemas, rules, platform contracts and ODCS. Pure."""
