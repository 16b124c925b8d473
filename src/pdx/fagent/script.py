"""Reading a script, and choosing its handler."""

import json
import re
from collections.abc import Collection

from pdx.fagent.session import Failure, Json
from pdx.fagent.steps import STEPS

# Each is a regular expression that a handler may ask of the occasion.
_TESTS = ("role", "mode", "capability", "title", "alert_kind", "message")
_OCCASIONS = ("task", "message", "start")


def load(path: str) -> Json:
    try:
        with open(path, "rb") as file:
            script: Json = json.load(file)
        _check_keys(script, "the script", allowed=("log", "handlers"))
        for handler in script.setdefault("handlers", []):
            _check_handler(handler)
    except (OSError, ValueError, TypeError, re.error) as error:
        raise Failure("CONFIG_ERROR", f"Cannot use the script {path}: {error}") from None
    return script


def _check_handler(handler: Json) -> None:
    _check_keys(handler, "a handler", allowed=("on", "steps", *_TESTS), required=("steps",))
    if handler.setdefault("on", "message" if "message" in handler else "task") not in _OCCASIONS:
        raise ValueError(f"'on' is one of {', '.join(_OCCASIONS)}, not {handler['on']!r}.")
    for test in _TESTS:
        re.compile(handler.get(test, ""))
    for step in handler["steps"]:
        if not isinstance(step, dict) or step.get("do") not in STEPS:
            raise ValueError(f"{step!r} needs a 'do' from: {', '.join(STEPS)}.")
        function = STEPS[step["do"]]
        keys = [key for key in function.__annotations__ if key not in ("session", "return")]
        required = [key for key in keys if key not in (function.__kwdefaults__ or {})]
        _check_keys(step, f"step {step['do']!r}", ("do", "first", *keys), required)


def _check_keys(
    value: object, what: str, allowed: Collection[str], required: Collection[str] = ()
) -> None:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be a JSON object.")
    for key in value:
        if key not in allowed:
            raise ValueError(f"{what} has no key {key!r}. It takes: {', '.join(allowed)}.")
    for key in required:
        if key not in value:
            raise ValueError(f"{what} needs the key {key!r}.")


def choose(script: Json, occasion: str, facts: dict[str, str]) -> list[Json] | None:
    """The steps of the first handler whose tests all hold. Its named groups join `facts`."""
    for handler in script["handlers"]:
        if handler["on"] != occasion:
            continue
        found = [re.search(handler[t], facts.get(t, "")) for t in _TESTS if t in handler]
        if all(found):
            for match in filter(None, found):
                facts.update(match.groupdict(""))
            return list(handler["steps"])
    return None


def mentions(script: Json, capability: str) -> bool:
    return any(
        handler["on"] == "task" and re.fullmatch(handler.get("capability", ""), capability)
        for handler in script["handlers"]
    )
