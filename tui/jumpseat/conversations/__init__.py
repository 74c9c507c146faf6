"""Records the conversations that relays read, and joins them to calls."""
