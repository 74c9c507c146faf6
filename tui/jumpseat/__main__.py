"""Makes `python -m jumpseat` the same as the `jumpseat` command."""

from jumpseat.cli import main

main()
