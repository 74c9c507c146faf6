"""Replay: the live panes over a timeline, and the list of recorded sessions."""
