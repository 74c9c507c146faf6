"""The inspector: exactly what agents are sent, and any tool called by hand."""
