"""The desktop's tools: `compute_computer`, and the `computer_*` family that AgentEnv defines."""

from jumpseat.tools.desktop import agentenv, compute, keyboard, looking, pointer

TOOLS = (compute.compute_computer, *looking.TOOLS, *pointer.TOOLS, *keyboard.TOOLS, *agentenv.TOOLS)
