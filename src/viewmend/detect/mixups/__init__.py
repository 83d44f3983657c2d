"""Rows under the wrong sample: whether a sample's rows belong together, and whose a misplaced row is."""
