"""Tell sound rows from bad ones, and rebuild the bad ones."""
