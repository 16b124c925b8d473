"""Finding secrets in text by their digests, so that a process can mask what it was never told.

The shim and the keeper use this under `python -IS`, so it imports only what is built in.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    # How one spelling of a secret starts, its length, how much of it is a label that stays, and
    # its hash.
    Digest = tuple[bytes, int, int, bytes]

FILE = "secret-digests"
MASK = "[secret]"
_LARGEST_FILE = 1 << 20


def digest(value: bytes, label: bytes = b"") -> "Digest":
    """With a label, the value is masked only where it follows that. Neither may span lines."""
    whole = label + value
    return label or value[: min(len(value) // 4, 4)], len(whole), len(label), _hash(whole)


def _hash(data: bytes) -> bytes:
    # `hashlib` would load OpenSSL.
    from _blake2 import blake2b

    # Enough to tell a secret from other text, and too little to confirm a guess at a long one.
    return blake2b(data, digest_size=5).digest()


def written(digests: "Iterable[Digest]") -> str:
    return "".join(
        f"{head.hex()} {size} {label} {mark.hex()}\n" for head, size, label, mark in digests
    )


def read(path: str | bytes) -> "list[Digest]":
    """Oldest first. A missing file holds none, and a damaged line is passed over."""
    try:
        with open(path, "rb") as file:
            return parsed(file.read(_LARGEST_FILE))
    except OSError:
        return []


def parsed(data: bytes) -> "list[Digest]":
    found = []
    for line in data[:_LARGEST_FILE].decode("ascii", "replace").splitlines():
        try:
            head, size, label, mark = line.split()
            found.append((bytes.fromhex(head), int(size), int(label), bytes.fromhex(mark)))
        except ValueError:
            continue
    return found


def version(path: str | bytes) -> tuple[int, int, int] | None:
    """Changes whenever the file does."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


class Mask:
    def __init__(self, digests: "Iterable[Digest]" = ()) -> None:
        self._by_head: dict[bytes, dict[tuple[int, int], set[bytes]]] = {}
        self.longest = 0
        for head, size, label, mark in digests:
            self._by_head.setdefault(head, {}).setdefault((size, label), set()).add(mark)
            self.longest = max(self.longest, size)

    def text(self, text: str) -> str:
        if not self._by_head:
            return text
        data = text.encode(errors="surrogatepass")
        found = self._find(data)
        return _replaced(data, found).decode(errors="surrogatepass") if found else text

    def data(self, data: bytes) -> bytes:
        return _replaced(data, self._find(data))

    def end(self, data: bytes, size: int) -> bytes:
        """Its last bytes. A secret that the cut goes through is masked whole."""
        cut = max(len(data) - size, 0)
        found = [(0, max(at - cut, 0), end - cut) for _, at, end in self._find(data) if end > cut]
        return _replaced(data[cut:], found)

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """What is safe to pass on, masked, and the end of it, where a secret may be starting."""
        found, cut = self._find(data), self._unfinished(data)
        cut = min([cut, *(start for start, _, end in found if start < cut < end)])
        found = [each for each in found if each[0] < cut]
        cut = max([cut, *(end for _, _, end in found)])
        return _replaced(data[:cut], found), data[cut:]

    def _find(self, data: bytes) -> list[tuple[int, int, int]]:
        """Where each secret's label starts, where its value does, and where that ends."""
        found = []
        for head, shapes in self._by_head.items():
            at = data.find(head)
            while at >= 0:
                for (size, label), marks in shapes.items():
                    if _hash(data[at : at + size]) in marks:
                        found.append((at, at + label, at + size))
                at = data.find(head, at + 1)
        return found

    def _unfinished(self, data: bytes) -> int:
        cut, line = len(data), data.rfind(b"\n") + 1
        for head, shapes in self._by_head.items():
            at = data.find(head[:1], max(line, len(data) - max(shapes)[0] + 1))
            while at >= 0 and not head.startswith(data[at : at + len(head)]):
                at = data.find(head[:1], at + 1)
            cut = cut if at < 0 else min(cut, at)
        return cut


def _replaced(data: bytes, found: list[tuple[int, int, int]]) -> bytes:
    parts, done = [], 0
    for start, end in sorted(each[1:] for each in found):
        # Secrets that overlap become one mask.
        if start >= done:
            parts += [data[done:start], MASK.encode()]
        done = max(done, end)
    return b"".join([*parts, data[done:]]) if parts else data


class Stream:
    """Masks output that comes in chunks, by the digests that a file holds at each moment."""

    def __init__(self, path: str | bytes) -> None:
        self._path = path
        self._version: object = None
        self._mask = Mask()
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """An empty chunk ends the output, and gives what was held back."""
        if (now := version(self._path)) != self._version:
            self._version, self._mask = now, Mask(read(self._path))
        data, self._held = self._held + chunk, b""
        if not chunk:
            return self._mask.data(data)
        safe, self._held = self._mask.split(data)
        return safe
