"""Where people, agents and frameworks reach the daemon."""
