"""Serves computers as AgentEnv drivers."""
