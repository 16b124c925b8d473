"""Released functions whose arguments or duties have changed, on top of today's code."""
