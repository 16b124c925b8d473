"""The oldest git, tmux and SQLite that the box works with. CI runs it on exactly these."""

FLOORS = {
    # `rev-parse --path-format`, `--diff-merges` and GIT_CONFIG_COUNT.
    "git": (2, 31),
    # Pane options date from 3.0, but there is no build of 3.0 to prove it on.
    "tmux": (3, 1),
    # A recursive query with several recursive terms.
    "SQLite": (3, 34),
}
# Needed only where the config chooses it. No older build was at hand to prove it on.
IF_CHOSEN = {"zellij": (0, 43)}


def floor(name: str) -> tuple[int, int]:
    return (FLOORS | IF_CHOSEN)[name]


def needs(name: str) -> str:
    major, minor = floor(name)
    return f"The box needs {name} {major}.{minor} or later."
