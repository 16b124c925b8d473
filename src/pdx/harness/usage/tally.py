"""Adding up a run's responses, each once, and remembering how far that got."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pdx.domain.records import Run
from pdx.harness import logs, run_facts, sessions
from pdx.harness.protocol import Cursor, Usage
from pdx.system.paths import RunFiles

# A response's blocks are logged close together, so only the latest ids are kept.
_REMEMBERED = 64


@dataclass
class Tally:
    cursor: Cursor = field(default_factory=dict)
    # Input, output, cache read and cache write.
    tokens: list[int] = field(default_factory=lambda: [0, 0, 0, 0])
    responses: int = 0
    model: str | None = None
    recent: dict[str, list[int]] = field(default_factory=dict)
    # Sums of money, under names that each harness chooses.
    costs: dict[str, float] = field(default_factory=dict)
    # `tokens` again, by model.
    by_model: dict[str, list[int]] = field(default_factory=dict)
    # The model has answered, whether or not its tokens were ever reported.
    spoke: bool = False

    def count(self, response_id: str, tokens: Iterable[Any], model: str | None) -> bool:
        """Add one sighting of a response, and say whether it is the first."""
        seen = self.recent.get(response_id)
        before = seen or [0, 0, 0, 0]
        now = [max(int(logs.number(new)), old) for new, old in zip(tokens, before, strict=True)]
        if not any(now):
            return False
        self.responses += seen is None
        self.model = model or self.model
        for sums in (self.tokens, self.by_model.setdefault(self.model or "", [0, 0, 0, 0])):
            sums[:] = (sum + new - old for sum, new, old in zip(sums, now, before, strict=True))
        if response_id:
            self.recent[response_id] = now
            self.recent = dict(list(self.recent.items())[-_REMEMBERED:])
        return seen is None

    def usage(self, cost: float) -> Usage:
        # A harness that does not know a model's price says 0.
        cost_usd = round(cost, 6) if round(cost, 6) > 0 else None
        if not self.responses:
            return Usage(cost_usd=cost_usd, responses=int(self.spoke))
        fresh, output, cache_read, cache_write = self.tokens
        counts = (fresh, output, cache_read, cache_write)
        return Usage(*counts, cost_usd, self.model, self.responses, self.by_model)


def update(run: Run, files: RunFiles, take: Callable[[Tally, Path, logs.Record], None]) -> Tally:
    """Give `take` each of the run's own records that no earlier call has seen."""
    try:
        tally = Tally(**run_facts.read(files, "tally"))
    except TypeError:
        tally = Tally()
    before = tally.cursor
    tally.cursor = {**sessions.starts(files), **before}
    ends = sessions.ends(files)
    own = [log for it in sessions.transcripts(run, files) for log in sessions.with_subagents(it)]
    for log in own:
        end = None if ends is None else ends.get(str(log), 0)
        for record in logs.records(log, tally.cursor, end):
            take(tally, log, record)
    # `take` may add to the cursor a subagent's log that only its parent's names.
    seen = set(map(str, own))
    while found := sorted(tally.cursor.keys() - seen):
        seen.update(found)
        for log in map(Path, found):
            for record in logs.records(log, tally.cursor):
                take(tally, log, record)
    # Until its session begins, nothing says where a resumed run's part starts.
    if tally.cursor != before and sessions.began(files):
        with suppress(OSError):
            run_facts.write(files, "tally", asdict(tally))
    return tally
