"""The task graph: edges, what blocks a task, changes of status, and Repair Alerts."""
