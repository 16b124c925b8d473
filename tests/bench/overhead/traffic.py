"""What a provider would be sent, and how much of it a prefix cache could serve."""

import json
from dataclasses import dataclass

# Claude Code opens its system prompt with this. Only the provider reads it.
_BILLING = "x-anthropic-billing-header:"


@dataclass(frozen=True)
class Part:
    name: str
    text: str
    # Whether the harness asks the provider to cache the request up to here.
    ends_prefix: bool


@dataclass(frozen=True)
class Call:
    # A role, "bare", or "aside" for a request with no tools.
    who: str
    body: dict
    parts: tuple[Part, ...]
    uncached: int

    @property
    def size(self):
        return sum(len(part.text) for part in self.parts)


class Traffic:
    """The cache is Anthropic's: for each model, whole blocks up to a mark that a request set."""

    def __init__(self):
        self.calls = []
        self._cached = set()

    def add(self, who, body):
        found = tuple(parts(body))
        prefix, missed, marked = (body.get("model"),), 0, []
        for part in found:
            prefix += (part.text,)
            missed = 0 if prefix in self._cached else missed + len(part.text)
            if part.ends_prefix:
                marked.append(prefix)
        self._cached.update(marked)
        self.calls.append(Call(who, body, found, missed))

    def dump(self, folder):
        """Each request whole, and `sizes.txt`, with the size of each part when it is first sent."""
        folder.mkdir(parents=True, exist_ok=True)
        lines, seen = [], set()
        for number, call in enumerate(self.calls, 1):
            name = f"{number:02}-{call.who}"
            (folder / f"{name}.json").write_text(json.dumps(call.body, indent=1))
            lines.append(f"{name}: {call.size:,} characters, {call.uncached:,} not cached")
            for part in call.parts:
                if (call.who, part.text) not in seen:
                    lines.append(f"{len(part.text):>9,}  {part.name}: {part.text[:60]!r}")
            seen |= {(call.who, part.text) for part in call.parts}
        (folder / "sizes.txt").write_text("\n".join(lines) + "\n")


def parts(body):
    """In the order in which the provider reads them."""
    for tool in body.get("tools", []):
        yield _part(f"tool {tool['name']}", tool)
    for speaker, content in [
        ("system", body.get("system", [])),
        *((message["role"], message["content"]) for message in body["messages"]),
    ]:
        for block in [{"text": content}] if isinstance(content, str) else content:
            if not block.get("text", "").startswith(_BILLING):
                yield _part(speaker, block)


def _part(name, block):
    bare = {key: value for key, value in block.items() if key != "cache_control"}
    text = bare["text"] if "text" in bare else json.dumps(bare, ensure_ascii=False)
    return Part(name, text, "cache_control" in block)
