"""Knows whether a person watches, and calls one who does not."""
