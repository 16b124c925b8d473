"""Work that a clock or an event starts: schedules, monitors, wakeups and watchers."""
