"""The programs that agents run in. Each kind is a package with a declaration and an adapter."""
