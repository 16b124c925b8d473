"""A shell line as the few shapes that matter to the gate. Words stay as they were typed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Redirect:
    # For a heredoc, "<<" if its text is expanded and "<<'" if it is literal.
    operator: str
    target: str
    # Empty for the usual one: 0 for input, and 1 for output.
    descriptor: str = ""


@dataclass(frozen=True)
class Simple:
    assignments: tuple[str, ...] = ()
    words: str = ""
    redirects: tuple[Redirect, ...] = ()


@dataclass(frozen=True)
class Expression:
    """Text that is expanded and tested, never run: `[[ ]]`, `(( ))`, the word of a `case`."""

    text: str


@dataclass(frozen=True)
class Step:
    # How it follows the step before: ";", "&&" or "||".
    joint: str
    pipeline: tuple["Statement", ...]


@dataclass(frozen=True)
class Block:
    steps: tuple[Step, ...]
    subshell: bool = False
    background: bool = False


@dataclass(frozen=True)
class Redirected:
    body: "Statement"
    redirects: tuple[Redirect, ...]


@dataclass(frozen=True)
class Maybe:
    """A branch that may or may not be taken."""

    body: Block


@dataclass(frozen=True)
class Negated:
    body: Block


@dataclass(frozen=True)
class Loop:
    body: Block
    variable: str | None = None
    values: str = ""


@dataclass(frozen=True)
class Function:
    name: str
    body: Block
    text: str


Statement = Simple | Expression | Block | Redirected | Maybe | Negated | Loop | Function
