"""The command line. Commands import NumPy, PyTorch and the rest only once they run, so help is quick."""

from viewmend.cli.app import main

__all__ = ["main"]
