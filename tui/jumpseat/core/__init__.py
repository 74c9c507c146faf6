"""What every feature stands on: events, actors, computers, calls, policy and takeovers."""
