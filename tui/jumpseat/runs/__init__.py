"""Conversations with coding agents that run on a computer."""
