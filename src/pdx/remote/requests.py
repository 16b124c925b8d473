"""Asking a far side to do one thing. Each request has a channel of its own."""

from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Any, Protocol

from pdx.config.load import Config
from pdx.config.sections.limits import Limits
from pdx.domain import errors
from pdx.domain.text import printable
from pdx.remote import messages
from pdx.remote.errors import Nonsense, Unreachable
from pdx.remote.stream import Peer

# The tables of supervisor.toml that hold on a far side too.
_SHARED_TABLES = ("limits", "sandbox", "supervisor")
_ERRORS = {
    each.code: each
    for each in vars(errors).values()
    if isinstance(each, type) and issubclass(each, errors.PdxError)
}


class Ask(Protocol):
    def __call__(
        self,
        operation: str,
        args: Mapping[str, Any] = ...,
        *,
        send: Path | None = None,
        into: Path | None = None,
    ) -> Any:
        """The result, which is the host's word and no more. `into` exists if it sent a file.

        Raises `Unreachable` if no answer came, and else the error that the far side raised.
        """


def exchange(
    peer: Peer,
    config: Config,
    host: str,
    operation: str,
    args: Mapping[str, Any],
    send: Path | None = None,
    into: Path | None = None,
) -> Any:
    """Closes the peer."""
    limits = config.section(Limits)
    try:
        put(peer, config, operation, args, send)
        answer = messages.receive(peer, limits.stream_bytes)
        if into and messages.has_file(answer):
            messages.save(peer, answer, into, limits.bundle_bytes)
    except (EOFError, ConnectionError):
        raise Unreachable(f"The link to the host {host} was lost.") from None
    finally:
        peer.close()
    return result_of(answer)


def put(
    peer: Peer, config: Config, operation: str, args: Mapping[str, Any], send: Path | None = None
) -> None:
    tables = config.settings.tables
    shared = {name: tables[name] for name in _SHARED_TABLES if name in tables}
    shared["gate"] = {k: v for k, v in tables.get("gate", {}).items() if k != "rules"}
    messages.send(peer, {"operation": operation, "args": args, "tables": shared}, send)


def having(result: Any, **kinds: type | UnionType) -> dict[str, Any]:
    """Raises unless it has each of these fields, and each is of its kind."""
    for name, kind in kinds.items():
        if not (isinstance(result, dict) and name in result and isinstance(result[name], kind)):
            raise Nonsense(
                f"The host's answer has no proper `{name}`. Install the box's pdx there again."
            )
    return dict(result)


def result_of(answer: messages.Message) -> Any:
    if "error" in answer:
        kind = _ERRORS.get(str(answer.get("code")), errors.ProcessError)
        raise kind(printable(str(answer["error"])))
    return answer.get("result")
