"""The daemon's process, and the wiring that makes its pieces and hands each what it needs."""
