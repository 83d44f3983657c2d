"""Several tables about the same samples: the container, its checks and its limits."""
