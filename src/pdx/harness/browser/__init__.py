"""A role's headless browser: Playwright's MCP server, behind a relay and a proxy."""
