"""Gemini CLI, as a profile of the Agent Client Protocol."""
