"""`python -m bandwright`."""

import sys

from bandwright.cli import main

if __name__ == "__main__":
    sys.exit(main())
