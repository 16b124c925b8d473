"""Codex's settings: the person's file, and the flags that outrank it."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

# Its sandbox refuses the box's sockets and `git commit`, and the gate does the asking.
PERMISSIONS = {"sandbox_mode": "danger-full-access", "approval_policy": "never"}


def folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))


def parse(content: bytes) -> dict[str, Any]:
    """Empty if it is broken. Codex itself says what is wrong."""
    try:
        return tomllib.loads(content.decode())
    except ValueError:
        return {}


def flags(settings: Mapping[str, Any]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_inline(value)}")]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_inline(key)}={_inline(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_inline, value))}]"
    return json.dumps(value, ensure_ascii=False)


def provider(layers: Sequence[Mapping[str, Any]]) -> tuple[str, dict[str, Any]]:
    """The name and the table of the provider in use. A later layer outranks an earlier one."""
    merged = {key: value for layer in layers for key, value in layer.items()}
    name = str(merged.get("model_provider", "openai"))
    if name == "openai":
        return name, {"requires_openai_auth": True, "base_url": merged.get("openai_base_url")}
    table: dict[str, Any] = {}
    for layer in layers:
        with suppress(KeyError, TypeError, ValueError):
            table |= layer["model_providers"][name]
    return name, table
