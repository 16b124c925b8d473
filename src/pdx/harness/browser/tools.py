"""Which of the server's tools an agent gets, and with which arguments.

The rest cost tokens in every request, or run code in the server's own process, name a file to
write, or open an address that the gate has not seen.
"""

from typing import Any

from pdx.domain.errors import Invalid
from pdx.gate.browsing import addresses

Json = dict[str, Any]

OFFERED = {
    addresses.NAVIGATE: ("url",),
    "browser_snapshot": (),
    "browser_take_screenshot": ("fullPage",),
    "browser_click": ("target",),
    "browser_type": ("target", "text", "submit"),
    "browser_select_option": ("target", "values"),
    "browser_press_key": ("key",),
    "browser_evaluate": ("function",),
    "browser_console_messages": (),
    "browser_resize": ("width", "height"),
    # Without these three, a click could leave it stuck.
    "browser_tabs": ("action", "index"),
    "browser_handle_dialog": ("accept", "promptText"),
    "browser_file_upload": ("paths",),
}


def listed(tools: list[Json]) -> list[Json]:
    return [_trimmed(tool) for tool in tools if tool["name"] in OFFERED]


def _trimmed(tool: Json) -> Json:
    kept, schema = OFFERED[tool["name"]], tool["inputSchema"]
    taken = {
        "type": "object",
        "properties": {name: it for name, it in schema["properties"].items() if name in kept},
        "required": [name for name in schema.get("required", ()) if name in kept],
    }
    return {"name": tool["name"], "description": tool["description"], "inputSchema": taken}


def checked(call: Json) -> Json:
    """A call, as the server gets it."""
    name, given = str(call.get("name")), dict(call.get("arguments") or {})
    if name not in OFFERED:
        raise Invalid(f"The browser has no tool {name[:80]!r}. It has: {', '.join(OFFERED)}.")
    if extra := sorted(given.keys() - OFFERED[name]):
        takes = ", ".join(OFFERED[name]) or "no arguments"
        raise Invalid(f"{name} has no argument {extra[0][:80]!r}. It takes {takes}.")
    if name == addresses.NAVIGATE and given.get("url") != addresses.BLANK:
        given["url"] = addresses.parse(given.get("url"))[0]
    return {"name": name, "arguments": given}
