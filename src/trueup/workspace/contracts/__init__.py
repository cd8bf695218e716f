"""How contracts are stored, found and remembered."""
