"""What users call: three recipes on one engine."""
