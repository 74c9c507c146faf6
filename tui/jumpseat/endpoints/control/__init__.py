"""The person's endpoint: a private socket, and what the daemon does for each request on it."""
