"""The curator: when she reads, what she is given, and what becomes of her proposals."""
