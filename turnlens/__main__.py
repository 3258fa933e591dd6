"""Run the command line as `python -m turnlens`."""

from turnlens.cli import run

run()
