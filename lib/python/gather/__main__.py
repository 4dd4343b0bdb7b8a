"""`python -m gather survey MODEL` and `python -m gather convert MODEL`."""

import sys

from gather._survey.command import main

if __name__ == "__main__":
    sys.exit(main())
