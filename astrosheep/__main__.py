"""Run the command line as ``python -m astrosheep``."""

from ._cli import program

if __name__ == "__main__":
    raise SystemExit(program())
