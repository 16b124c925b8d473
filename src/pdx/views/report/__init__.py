"""The report: what came of a night, and what it cost."""
