"""Turns what a program writes to its terminal into a screen, with no I/O."""
