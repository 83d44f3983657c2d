"""Network blocks and losses: tensors in, tensors out."""
