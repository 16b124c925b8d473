"""The oldest git, tmux and SQLite that the box works with. CI runs it on exactly these."""

FLOORS = {
    # `rev-parse --path-format`, `--diff-merges` and GIT_CONFIG_COUNT.
    "git": (2, 31),
    # Pane options date from 3.0, but there is no build of 3.0 to prove it on.
    "tmux": (3, 1),
    # A recursive query with several recursive terms.
    "SQLite": (3, 34),
}


def needs(name: str) -> str:
    major, minor = FLOORS[name]
    return f"The box needs {name} {major}.{minor} or later."
