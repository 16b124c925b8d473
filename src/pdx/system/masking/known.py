"""The secrets that a box knows of: those it has ever passed on, and those of the caller."""

import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from pdx.system.files import absolute, write_atomic
from pdx.system.masking import digests, values
from pdx.system.masking.digests import Mask

# Keys that rotate must not make masking ever slower.
_MOST_DIGESTS = 2000
_LARGEST_ENV_FILE = 1 << 20
_SAMPLES = (".example", ".sample", ".template", ".dist")


def mask(data_dir: Path | None = None) -> Mask:
    """As of this call. The box is by default the one that the environment names."""
    file = f"{data_dir or absolute(os.environ.get('PDX_DATA_DIR') or '~/.pdx')}/{digests.FILE}"
    return _mask(file, digests.version(file), tuple(os.environ.items()))


def masked(text: str) -> str:
    return mask().text(text) if text else text


@lru_cache(maxsize=8)
def _mask(file: str, version: object, variables: tuple[tuple[str, str], ...]) -> Mask:
    places = " ".join([file, *(value for name, value in variables if name in ("PWD", "HOME"))])
    return Mask([*digests.read(file), *values.digests_of(variables, places)])


def note(data_dir: Path, *variables: Mapping[str, str], place: Path | str = "") -> None:
    """Call before passing these on. From then on, every process of the box masks their secrets."""
    pairs = (pair for each in variables for pair in each.items())
    note_digests(data_dir, values.digests_of(pairs, f"{data_dir} {place}"))


def note_digests(data_dir: Path, new: "Sequence[digests.Digest]") -> None:
    from pdx.system.locks import locked

    file = data_dir / digests.FILE
    if not new or set(new) <= set(digests.read(str(file))):
        return
    with locked(data_dir / f"{digests.FILE}.lock"):
        fresh = set(new)
        older = [each for each in digests.read(str(file)) if each not in fresh]
        write_atomic(file, digests.written([*older, *new][-_MOST_DIGESTS:]))


def env_files(folder: Path, patterns: Iterable[str] = ()) -> list[dict[str, str]]:
    """The variables of each `.env` file at the top of a folder, or that a pattern names."""
    files = {file for pattern in (".env*", "*.env", *patterns) for file in folder.glob(pattern)}
    return [
        _variables(file)
        for file in sorted(files)
        if (file.name.startswith(".env") or file.suffix == ".env") and file.suffix not in _SAMPLES
    ]


def _variables(file: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        if not file.is_file():
            return {}
        # A run may be at work there, and have put a FIFO in its place since.
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as stream:
            data = stream.read(_LARGEST_ENV_FILE) or b""
    except OSError:
        return {}
    # The file is the repo's own, so nothing in it is refused. Its bytes are what a program prints.
    encoding = json.detect_encoding(data)
    text = data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")
    pairs = parse_stream(io.StringIO(text, newline=None))
    return {name: value for name, value, _, _ in pairs if name and value}
