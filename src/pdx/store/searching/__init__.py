"""The search index and the summaries of finished chains."""
