"""Runs and budgets: launches, endings, pauses, spending and approvals."""
