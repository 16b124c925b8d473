"""Outside services: Discord, notifications and MCP."""
