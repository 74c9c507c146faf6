"""Asks Chromium what its page shows, what its controls are called, and what a call did to it.

The scripts here run in a world of their own in each frame, where the page can neither see nor change them.
"""
