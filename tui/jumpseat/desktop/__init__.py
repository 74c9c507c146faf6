"""A sandbox's desktop: its X server, picture, input and browser."""
