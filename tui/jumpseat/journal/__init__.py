"""Writes, reads, replays, imports and exports recorded sessions."""
