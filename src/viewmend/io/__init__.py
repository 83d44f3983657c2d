"""Files in and out: a reader a format, and the writers."""
