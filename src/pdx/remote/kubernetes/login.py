"""A kubeconfig, read into what a request needs. It is read again whenever that may be stale."""

import base64
import json
import os
import ssl
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kubernetes.client import ApiClient, Configuration
from kubernetes.config import ConfigException
from kubernetes.config.dateutil import parse_rfc3339
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from pdx.domain.errors import ProcessError
from pdx.domain.text import nearest, one_line
from pdx.remote.errors import Refused, Unreachable
from pdx.system import commands

_PLUGIN_SECONDS = 60
_RENEW_EARLY_SECONDS = 30
_CONNECTIONS_KEPT = 1


@dataclass(frozen=True)
class Login:
    context: str
    client: Any
    # The files that it depends on, and when each was written.
    written: Mapping[str, int | None]
    expires: float | None

    @property
    def server(self) -> str:
        return str(self.client.configuration.host)

    @property
    def is_stale(self) -> bool:
        if self.expires is not None and time.time() > self.expires - _RENEW_EARLY_SECONDS:
            return True
        return self.written != _written(list(self.written))

    def headers(self) -> dict[str, str]:
        token = self.client.configuration.get_api_key_with_prefix("BearerToken")
        return {"Authorization": token} if token else {}

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """One for all the streams, since each would hold its own copy of the authorities."""
        settings = self.client.configuration
        context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        # Many clusters' own authorities lack extensions that Python asks for from 3.13.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not settings.verify_ssl:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
        return context


def read(files: Sequence[str], context: str, env: Mapping[str, str]) -> Login:
    try:
        return _read(files, context, env)
    except Unreachable:
        raise
    except Exception as error:
        # The client lets any error through. YAML's own would quote a line, which may be a token.
        is_safe = isinstance(error, ConfigException | OSError)
        cause = one_line(str(error), 300).rstrip(".") if is_safe else "It is not a valid one"
        raise Refused(
            f"Cannot use the kubeconfig {os.pathsep.join(files)}. {cause}. "
            "Try it with `kubectl config view`."
        ) from None


def _read(files: Sequence[str], context: str, env: Mapping[str, str]) -> Login:
    written = _written(files)
    merged: Any = KubeConfigMerger(os.pathsep.join(files))
    if merged.config is None:
        raise Refused(
            f"There is no kubeconfig at {os.pathsep.join(files)}. "
            "Give its path as `kubeconfig` of the host."
        )
    contexts = {each["name"]: each.value["context"] for each in merged.config.value["contexts"]}
    if context not in contexts:
        raise Refused(f"The kubeconfig has no context {context!r}. {nearest(context, [*contexts])}")
    chosen, expires, save = contexts[context], None, merged.save_changes
    user = merged.config["users"].get_with_name(chosen.get("user"), safe=True)
    if user and (plugin := (user.value.get("user") or {}).pop("exec", None)):
        cluster = merged.config["clusters"].get_with_name(chosen["cluster"]).value["cluster"]
        given = _ask_plugin(plugin, Path(user.path).parent, cluster, env)
        user.value["user"].update(_as_user(given))
        if moment := given.get("expirationTimestamp"):
            expires = parse_rfc3339(moment).timestamp()
        save = None
    settings: Any = Configuration()
    loader: Any = KubeConfigLoader(
        merged.config, context, config_base_path=None, config_persister=save
    )
    loader.load_and_set(settings)
    settings.retries, settings.connection_pool_maxsize = False, _CONNECTIONS_KEPT
    # These may be in a temporary folder, which is swept now and then.
    written |= _written([settings.ssl_ca_cert, settings.cert_file, settings.key_file])
    return Login(context, ApiClient(settings), written, expires)


def _ask_plugin(
    plugin: Mapping[str, Any], folder: Path, cluster: Mapping[str, Any], env: Mapping[str, str]
) -> dict[str, str]:
    """The client would run it with no deadline, on the daemon's terminal, and hide its failure."""
    spec: dict[str, Any] = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        extensions = {each["name"]: each["extension"] for each in cluster.get("extensions") or ()}
        config = extensions.get("client.authentication.k8s.io/exec")
        spec["cluster"] = {**cluster, "config": config}
    asked = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    theirs = {each["name"]: each["value"] for each in plugin.get("env") or ()}
    program = plugin["command"]
    argv = [str(folder / program) if os.sep in program else program, *(plugin.get("args") or ())]
    env = {**env, **theirs, "KUBERNETES_EXEC_INFO": json.dumps(asked, default=str)}
    failed = f"The kubeconfig's login program, {program}, gave no credentials."
    try:
        done = commands.run(argv, timeout=_PLUGIN_SECONDS, env=env)
    except commands.TimedOut as error:
        raise Unreachable(f"{failed} {error.message}") from None
    except ProcessError as error:
        raise Refused(f"{failed} {error.message} Install it.") from None
    try:
        given = dict(json.loads(done.stdout)["status"]) if done.status == 0 else {}
    except (ValueError, LookupError, TypeError):
        given = {}
    if not _as_user(given):
        said = one_line(done.stderr.strip()[-400:], 400).rstrip(".") or "It said nothing"
        raise Refused(f"{failed} {said}. Log in again, so that kubectl works with no prompt.")
    return given


def _as_user(given: Mapping[str, str]) -> dict[str, str]:
    user = {"token": given["token"]} if given.get("token") else {}
    for ours, theirs in (("certificate", "Certificate"), ("key", "Key")):
        if text := given.get(f"client{theirs}Data"):
            user[f"client-{ours}-data"] = base64.b64encode(text.encode()).decode()
    return user


def _written(files: Sequence[str | None]) -> dict[str, int | None]:
    def when(file: str) -> int | None:
        try:
            return os.stat(file).st_mtime_ns
        except OSError:
            return None

    return {file: when(file) for file in files if file}
