"""Allow, ask or deny for one tool call."""
