"""Python names of earlier releases, for programs outside this project."""
