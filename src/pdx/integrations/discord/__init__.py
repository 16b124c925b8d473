"""Talking to the box through Discord. `service` is the way in, and needs no discord.py."""
