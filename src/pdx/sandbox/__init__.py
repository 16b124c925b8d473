"""Has the operating system confine a program: to its own work, and what that needs."""
