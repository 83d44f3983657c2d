"""Write a mended file as its input with the changes, and nothing else."""
