"""Which containers a run started: the names that it gave, checked against the engine."""

import json
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pdx.gate.probes import Probes
from pdx.gate.situation import Situation
from pdx.system.files import private_dir

NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
# From a call's admission to its container's creation, which may follow a pull or a build.
_START_SECONDS = 600


def note(where: Situation, names: Iterable[str]) -> None:
    """For a call that is about to run. If the note is lost, a later removal only asks."""
    if lines := "".join(f"{name} {time.time()}\n" for name in names):
        with suppress(OSError):
            private_dir(_file(where).parent)
            with _file(where).open("a", encoding="ascii") as file:
                file.write(lines)


def is_no_one_elses(where: Situation, probes: Probes, engine: str, target: str) -> bool:
    """Whether this run started the container, or there is none.

    A name alone proves nothing: `run --name db` fails when the person's own `db` is there.
    """
    done = probes.run(engine, "container", "inspect", target) if NAME.fullmatch(target) else None
    if done is None or done.status:
        return bool(done and re.search(r"(?i)no such (container|object)", done.stderr))
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        [container] = json.loads(done.stdout)
        created = datetime.fromisoformat(container["Created"]).timestamp()
        notes = map(str.split, _file(where).read_text(encoding="ascii").splitlines())
        return any(
            name == container["Name"].removeprefix("/")
            and 0 <= created - float(at) <= _START_SECONDS
            for name, at in notes
        )
    return False


def _file(where: Situation) -> Path:
    return where.paths.run_files(where.run_id).dir / "containers"
