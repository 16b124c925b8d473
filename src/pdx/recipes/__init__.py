"""Recipes: named workflows, each a TOML file that becomes a graph of tasks."""
