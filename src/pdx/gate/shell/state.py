"""What is known about a shell at one point in a line."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

# Stand-ins, inside a value, for text that exists only once the line runs.
UNKNOWN = "\ufdd0"  # anything at all
SOME = "\ufdd1"  # one harmless name or number: a date, a match of `find`, a name from `mktemp`
JOB = "\ufdd2"  # the id of a process or a container that this line started
# A toolchain's own folder, somewhere outside the scope. What lies around it is not known.
ELSEWHERE = f"/toolchain{SOME}"
TOOLCHAIN = f"{ELSEWHERE}/{SOME}"
_MOST_CHARACTERS = 100_000


def known(text: str) -> bool:
    return UNKNOWN not in text


def exact(text: str) -> bool:
    return UNKNOWN not in text and SOME not in text


def shown(text: str) -> str:
    return text.replace(UNKNOWN, "…").replace(SOME, "…").replace(JOB, "$!")


@dataclass(frozen=True)
class State:
    cwd: str
    variables: Mapping[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = (UNKNOWN,)
    pushed: tuple[str, ...] = ()
    # Variables that were set but not exported, which a new shell does not see.
    private: frozenset[str] = frozenset()
    # Whether the last command succeeded, where that is certain.
    ok: bool | None = None

    def get(self, name: str) -> str:
        if name == "PWD":
            return self.variables.get(name, self.cwd)
        if name.isdecimal() and name != "0":
            at = int(name) - 1
            absent = "" if all(map(known, self.arguments)) else UNKNOWN
            return self.arguments[at] if at < len(self.arguments) else absent
        return self.variables.get(name, UNKNOWN)

    def set(self, name: str, value: str) -> "State":
        # A value can double at each step.
        value = value if len(value) <= _MOST_CHARACTERS else UNKNOWN
        return replace(self, variables={**self.variables, name: value})


def distinct(states: list[State]) -> list[State]:
    """Each state once. Too many become one that knows only what they share."""
    kept: list[State] = []
    for state in states:
        if state not in kept:
            kept.append(state)
    return kept if len(kept) <= 8 else [shared(kept)]


def shared(states: list[State]) -> State:
    first = states[0]
    return State(
        first.cwd if all(s.cwd == first.cwd for s in states) else UNKNOWN,
        {
            name: value if all(s.get(name) == value for s in states) else UNKNOWN
            for state in states
            for name, value in state.variables.items()
        },
        first.arguments if all(s.arguments == first.arguments for s in states) else (UNKNOWN,),
        private=frozenset().union(*(state.private for state in states)),
    )
