"""A repo's way to a host and back. specs/remote-repos.md has the design."""
