"""The pods of the namespace that a host's settings lead to. A refusal gets its fix here."""

import os
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import quote

from pdx.config.sections.hosts import HostSettings
from pdx.remote.kubernetes.api import WEBHOOK, Api, Denied, Json

GRANT = "Bind containers/worker-role.yaml to that login, as docs/kubernetes.md shows."
# By words of the refusal. The first that fits is taken.
_FIXES = {
    " in API group ": GRANT,
    "exceeded quota": "Lower the host's `slots` or `resources`, or have the quota raised.",
    "failed quota": "Give those in the host's `resources`.",
    WEBHOOK: "Have whoever runs the cluster mend that webhook.",
    'namespaces "': "Create it, or change the host's `namespace`.",
    "": "Check the host's table in supervisor.toml.",
}
_apis: dict[object, Api] = {}
_finding = threading.Lock()


class Namespace:
    def __init__(self, settings: HostSettings, env: Mapping[str, str]) -> None:
        assert settings.context
        assert settings.namespace
        self.name = settings.namespace
        self.seconds = min(max(settings.silence_seconds, 5), 30)
        listed = settings.kubeconfig or env.get("KUBECONFIG") or "~/.kube/config"
        files = tuple(_expanded(file, env) for file in listed.split(os.pathsep) if file)
        # Shared, or each landing check would log in again.
        key = files, settings.context, env.get("HOME"), env.get("PATH")
        with _finding:
            self.api = _apis.setdefault(key, Api(files, settings.context, dict(env)))

    def call(self, method: str, rest: str, body: Json | None = None) -> Json:
        with _advising():
            return self.api.call(method, self._path(rest), self.seconds, body)

    def create(self, pod: Json, *, really: bool = True) -> None:
        # Or a misspelt key of the host's `pod` would be dropped in silence.
        self.call("POST", f"?fieldValidation=Strict{'' if really else '&dryRun=All'}", pod)

    def pod(self, name: str, method: str = "GET") -> Json | None:
        """None only if the API server itself says that there is no such pod."""
        try:
            return self.call(method, f"/{name}")
        except Denied as denied:
            if denied.reason == "NotFound" and denied.kind in ("pods", "namespaces"):
                return None
            raise

    @contextmanager
    def watch(self, name: str) -> Iterator[Iterator[Json | None]]:
        path = self._path(f"?fieldSelector=metadata.name%3D{name}")
        with _advising(), self.api.watch(path, self.seconds) as events:
            yield events

    def upgrade(self, rest: str) -> socket.socket:
        with _advising():
            return self.api.upgrade(self._path(rest), self.seconds)

    def _path(self, rest: str) -> str:
        return f"/api/v1/namespaces/{quote(self.name, safe='')}/pods{rest}"


@contextmanager
def _advising() -> Iterator[None]:
    try:
        yield
    except Denied as denied:
        if denied.http == 403 or denied.kind != "pods":
            denied.advise(next(fix for words, fix in _FIXES.items() if words in denied.message))
        raise


def _expanded(file: str, env: Mapping[str, str]) -> str:
    return env["HOME"] + file[1:] if file[:2] == "~/" and "HOME" in env else file
