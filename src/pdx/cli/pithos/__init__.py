"""The task store that agents work from."""
