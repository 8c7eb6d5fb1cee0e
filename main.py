"""`python main.py` is the `zerocoach` command. With no arguments, it learns Connect Four."""

from coach.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
