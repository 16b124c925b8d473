"""The original's scripted agent."""
