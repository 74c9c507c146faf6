"""Tracked files: the store that all sessions share, and the lists of changes that each one records."""
