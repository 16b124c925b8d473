"""Asking a run's far side from a command, over the stream that the daemon holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pdx.config.load import effective
from pdx.remote import messages, record, requests
from pdx.remote.errors import Unreachable
from pdx.system import sockets
from pdx.system.paths import Paths

_CONNECT_SECONDS = 10


def asker(paths: Paths, run_id: str) -> requests.Ask:
    remote = record.read(paths.run_files(run_id))
    host = remote.place.name if remote else "of this run"

    def ask(
        operation: str,
        args: Mapping[str, Any] = {},
        *,
        send: Path | None = None,
        into: Path | None = None,
    ) -> Any:
        try:
            daemon = sockets.connect(paths.hosts_socket, _CONNECT_SECONDS)
            daemon.settimeout(None)
            messages.send(daemon, {"run": run_id})
        except OSError:
            raise Unreachable(
                f"No daemon is in touch with the host {host}. Run: pdx open"
            ) from None
        return requests.exchange(daemon, effective(paths), host, operation, args, send, into)

    return ask
