"""See how tasks relate."""
