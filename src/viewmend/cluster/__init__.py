"""Split an embedding into groups, and choose their number."""
