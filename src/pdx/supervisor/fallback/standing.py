"""A note of where a run stood, for a harness that cannot read its conversation."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from pdx.domain.errors import PdxError
from pdx.domain.records import Run
from pdx.domain.text import one_line, printable
from pdx.harness import first_message, registry
from pdx.harness.protocol import Entry
from pdx.system.paths import RunFiles

# Words and steps have room of their own, or a burst of calls would push out the plan behind it.
_WORDS, _WORD_CHARACTERS, _WORDS_ROOM = 8, 600, 1700
_STEPS, _STEP_CHARACTERS, _STEPS_ROOM = 12, 160, 1100
_LABELS = {"user": "told", "assistant": "said", "tool_call": "ran", "tool_result": "got"}

Line = tuple[int, str]


def note(run: Run, files: RunFiles) -> str:
    """Empty if it has left no trace."""
    with suppress(PdxError, OSError):
        if lines := gist(registry.harness(run.harness_kind).transcript(run, files)):
            heading = f"The end of `pdx run transcript {run.id}`, on {run.harness}:"
            return printable("\n".join([heading, *lines]))
    return ""


def gist(entries: Iterable[Entry]) -> list[str]:
    """The last of what was said and done, with each failure and the very last result."""
    words: deque[Line] = deque(maxlen=_WORDS)
    steps: deque[Line] = deque(maxlen=_STEPS)
    last_result: list[Line] = []
    for position, entry in enumerate(entries):
        # The next run is given its task afresh, with a token that is still good.
        is_task = entry.kind == "user" and first_message.HEADING in entry.text
        if entry.kind not in _LABELS or not entry.text.strip() or is_task:
            continue
        is_word = entry.kind in ("user", "assistant")
        is_step = entry.kind == "tool_call" or (entry.is_error and not is_word)
        text = one_line(entry.text, _STEP_CHARACTERS if is_step else _WORD_CHARACTERS)
        line = position, f"{'error' if entry.is_error else _LABELS[entry.kind]}: {text}"
        if is_word:
            words.append(line)
        elif is_step:
            steps.append(line)
        else:
            last_result = [line]
    kept = [*_newest(words, _WORDS_ROOM), *_newest(steps, _STEPS_ROOM), *last_result]
    return [text for _, text in sorted(kept)]


def _newest(lines: deque[Line], room: int) -> list[Line]:
    while sum(len(text) + 1 for _, text in lines) > room:
        lines.popleft()
    return list(lines)
