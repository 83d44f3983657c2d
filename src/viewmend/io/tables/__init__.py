"""Find the block, the IDs and the orientation of a table, whatever format it came in."""
