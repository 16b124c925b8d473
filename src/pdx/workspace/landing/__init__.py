"""Landing a branch: find its own commits, put them on trunk's tip, check that, and deliver it."""
