"""The session manager: computers, shells, the call pipeline and policy."""
