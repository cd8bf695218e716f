"""Platform contracts: records and projections in neutral types, their consumers, and code made from them."""
