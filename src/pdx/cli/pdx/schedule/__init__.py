"""Queue work by cron, on an interval, or once."""
