"""`python -m pulse_actors`."""

from pulse_actors.cli import main

main()
