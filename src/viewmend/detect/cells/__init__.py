"""Find single bad cells: fill values, slipped decimal points, wrong units and signs."""
