"""What users call: three recipes on one engine.

To add a method:

1. Write its losses in `training/networks/`, each with a test against a plain loop.
2. Write its stages in `training/`. `training.loop.train` takes parameters and a function from a batch to
   named losses, and gives Adam, the history, the progress bar and the check for NaN.
3. Subclass `MultiViewClusterer`: list the parameters in `__init__` and write `_fit_sample`. Its model is a
   `@stored` dataclass that fits `Model` in `data/assessment.py`. `dealmvc.py` is a short one to follow.
4. Name it in `viewmend/__init__.py`, `loading.py`, `bench/methods.py` and `cli/cluster.py`, and add it to
   `tests/estimators/test_conformance.py`.

A method that is only to be compared needs none of this: see `examples/own_method.py`.
"""
