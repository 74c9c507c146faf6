"""What an agent is told: its tools' definitions, its instructions and the toolbox's menu."""
