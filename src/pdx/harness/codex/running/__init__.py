"""The program that runs beside Codex, wherever a run lives."""
