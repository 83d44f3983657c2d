"""The one training loop, and the objectives that it minimises."""
