"""A change as the pages show it: its files, their lines, and where in the repo they are."""
