"""Runs the command as `python -m lithocluster.cli`."""

from . import main

if __name__ == "__main__":
    main()
