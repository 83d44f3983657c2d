"""Rows under the wrong sample: whether a sample's rows belong together, and whose a misplaced row is.

All scores are out of fold: the model recognises the samples that it learned from, and gives them those
scores. Nothing here draws on `random_state`, though the features that it reads do.
"""
