"""The `viewmend` program, also run by `python -m viewmend`."""

import gc
import sys

from viewmend.cli import main


def run() -> None:
    """Run one command and exit.

    Importing PyTorch makes a great many objects that stay. Searching them for cycles, again and again
    as they arrive and once more at exit, would take a third of a short command's time.
    """
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
