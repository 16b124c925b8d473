"""Makes, reaches and removes the pods of one host."""

import os
import shlex
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from urllib.parse import urlencode

from pdx.remote.carriers import DELETED, SERVE, Carrier, Finding
from pdx.remote.errors import Refused, Unreachable
from pdx.remote.kubernetes import manifest, states
from pdx.remote.kubernetes.api import Denied, Json
from pdx.remote.kubernetes.checkup import examine
from pdx.remote.kubernetes.namespace import Namespace
from pdx.remote.kubernetes.pipe import ExecPipe
from pdx.remote.kubernetes.states import Delay
from pdx.remote.places import Place
from pdx.system.waiting import Stopwatch

_PAUSE_SECONDS = 0.5
_DELETED = Delay("Deleted")
_NAME_IS_TAKEN = Delay("An earlier pod of that name is still being deleted")


class Pods(Carrier):
    has_many_sites = True
    directory = manifest.DIRECTORY

    def __init__(self, place: Place, env: Mapping[str, str]) -> None:
        self._place, self._settings = place, place.settings
        self._namespace = Namespace(place.settings, env)

    def make(self, site: str, waiting: Callable[[str], None]) -> None:
        wanted, waited = manifest.build(self._place, site), Stopwatch()

        def put_up_with(delay: Delay) -> None:
            if delay is _DELETED:
                raise Unreachable("Its pod was deleted before it had started.")
            if delay.is_hopeless:
                raise Refused(f"Its pod cannot start ({delay.why}). {delay.fix}")
            if waited.read() > (seconds := self._settings.start_seconds):
                events = self._kubectl("events", f"--for=pod/{self._name(site)}")
                fix = delay.fix or f"Raise the host's `start_seconds`, or see why with: {events}"
                raise Refused(f"Its pod did not start within {seconds:g} s ({delay.why}). {fix}")
            waiting(delay.why)

        while obstacle := self._create(wanted):
            put_up_with(obstacle)
            time.sleep(_PAUSE_SECONDS)
        try:
            with closing(self._delays(self._name(site))) as delays:
                for delay in delays:
                    put_up_with(delay)
        except Refused:
            # Or it might start later, with nobody to use it.
            with suppress(Unreachable):
                self.remove(site)
            raise

    def pipe(self, site: str) -> ExecPipe:
        query = [("command", word) for word in (self._settings.pdx, *SERVE)]
        query += [(stream, "true") for stream in ("stdin", "stdout", "stderr")]
        query += [("container", manifest.CONTAINER)]
        try:
            return ExecPipe(self._namespace.upgrade(f"/{self._name(site)}/exec?{urlencode(query)}"))
        except Denied as denied:
            if denied.http == 403:
                raise
            # It has ended, or is about to. `ending` will tell.
            raise Unreachable(denied.message) from None

    def ending(self, site: str) -> str | None:
        try:
            pod = self._namespace.pod(self._name(site))
        except Denied as denied:
            raise Unreachable(denied.message) from None
        return states.ending(pod) if pod else DELETED

    def remove(self, site: str) -> None:
        self._namespace.pod(self._name(site), "DELETE")

    def sites(self) -> list[str]:
        query = urlencode({"labelSelector": f"{manifest.TENANT}={self._place.tenant}"})
        pods = self._namespace.call("GET", f"?{query}").get("items") or ()
        named = {
            pod["metadata"]["name"]: pod["metadata"].get("annotations", {}).get(manifest.SITE, "")
            for pod in pods
            if not states.is_leaving(pod)
        }
        # A copy that someone has made to debug one has its labels, and is not the box's.
        return [site for name, site in named.items() if name == self._name(site)]

    def by_hand(self, site: str) -> str:
        if not site:
            return self._kubectl("get", "pods", "-l", f"{manifest.TENANT}={self._place.tenant}")
        return self._kubectl("exec", "-it", self._name(site), "--", "bash")

    def examine(self) -> list[Finding]:
        return examine(self._place, self._namespace)

    def _name(self, site: str) -> str:
        return manifest.name_of(self._place, site)

    def _kubectl(self, *words: str) -> str:
        settings = self._settings
        where = {
            "kubeconfig": settings.kubeconfig and os.path.expanduser(settings.kubeconfig),
            "context": settings.context,
            "namespace": settings.namespace,
        }
        flags = [f"--{name}={value}" for name, value in where.items() if value]
        return shlex.join(["kubectl", *flags, *words])

    def _create(self, wanted: Json) -> Delay | None:
        """Why it cannot be made yet."""
        try:
            self._namespace.create(wanted)
        except Denied as denied:
            # A quota is counted before the name is looked at.
            if denied.reason != "AlreadyExists" and "quota" not in denied.message:
                raise
            if pod := self._namespace.pod(wanted["metadata"]["name"]):
                return _NAME_IS_TAKEN if states.is_leaving(pod) else None
            if denied.reason == "AlreadyExists":
                return _NAME_IS_TAKEN
            if "failed quota" in denied.said:
                raise
            # A pod that is being deleted still counts, and two that are made at once can clash.
            return Delay(denied.said.rstrip("."), denied.fix)
        return None

    def _delays(self, name: str) -> Generator[Delay, None, None]:
        """One for each change and each quiet second, until it runs."""
        delay: Delay | None = Delay("Pending")
        while True:
            try:
                with self._namespace.watch(name) as events:
                    for event in events:
                        delay = _delay(event["object"], delay) if event else delay
                        if not delay:
                            return
                        yield delay
                # A watch says nothing of a pod that went before it began.
                if not (delay := _delay(self._namespace.pod(name), delay)):
                    return
            except Refused:
                raise
            except Unreachable as error:
                delay = Delay(error.message.rstrip("."), "Check the cluster.")
            yield delay
            time.sleep(_PAUSE_SECONDS)


def _delay(pod: Json | None, last: Delay | None) -> Delay | None:
    if not pod or states.is_leaving(pod):
        return _DELETED
    if ending := states.ending(pod):
        raise Refused(ending)
    return states.delay(pod, last)
