"""Measures Jumpseat beside the programs that people would otherwise use."""
