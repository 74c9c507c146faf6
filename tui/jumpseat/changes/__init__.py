"""Tracks what calls change in files, and takes that back."""
