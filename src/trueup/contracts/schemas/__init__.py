"""Avro, JSON Schema and Protobuf behind one interface: parsing, tags, identity and compatibility."""
