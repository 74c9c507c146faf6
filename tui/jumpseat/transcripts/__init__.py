"""Reads the files in which Claude Code and Codex keep a conversation. What is unknown in them is skipped."""
