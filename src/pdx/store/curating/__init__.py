"""What the curator reads, and what she proposes."""
