"""GitHub, through `gh`, which holds the login."""
