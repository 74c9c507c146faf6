"""Finds out what this machine lacks for each of Jumpseat's features."""
