"""The MCP server, through which an agent pulls its wakes, answers them and sets pulses."""
