"""Makes `python -m bosky` the same as the `bosky` command."""

import sys

from bosky.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
