"""`python -m viewmend` is the `viewmend` command."""

import sys

from viewmend.cli import main

if __name__ == "__main__":
    sys.exit(main())
