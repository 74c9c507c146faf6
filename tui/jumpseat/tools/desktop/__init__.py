"""The desktop's tools: `compute_computer`, and the `computer_*` family that AgentEnv defines."""
