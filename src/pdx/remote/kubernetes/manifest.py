"""The pod of a site: what the box asks for, with the host's `pod` table merged over it."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from pdx.remote import KEEPER_VARIABLE
from pdx.remote.errors import Refused
from pdx.remote.places import Place

Json = dict[str, Any]

CONTAINER = "run"
DIRECTORY = "/pdx"
TENANT, SITE = "pandoras-box/tenant", "pandoras-box/site"
# For the box to fetch the commits and the transcript of a pod that is deleted under it.
_GRACE_SECONDS = 60
_LOCKED_DOWN = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
# What the restricted Pod Security level allows of each key, wherever in a spec that stands.
_ONLY: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC", "hostProcess", "privileged"), (False,)),
    **dict.fromkeys(("allowPrivilegeEscalation", "automountServiceAccountToken"), (False,)),
    "serviceAccountToken": (),
    "runAsNonRoot": (True,),
    "hostPort": (0,),
    "procMount": ("Default",),
    "capabilities.add": ([], ["NET_BIND_SERVICE"]),
    "seccompProfile.type": ("RuntimeDefault", "Localhost"),
    "appArmorProfile.type": ("RuntimeDefault", "Localhost"),
    "seLinuxOptions.type": ("container_t", "container_init_t", "container_kvm_t"),
    "seLinuxOptions.user": (),
    "seLinuxOptions.role": (),
}
_VOLUMES = {
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
    *("persistentVolumeClaim", "projected", "secret"),
}


def name_of(place: Place, site: str) -> str:
    """A name has fewer letters to choose from than a site, so a digest keeps two apart."""
    digest = hashlib.sha256(f"{place.tenant}/{site}".encode()).hexdigest()[:8]
    words = re.findall("[a-z0-9]+", site.lower()[:48])
    return "-".join(["pdx", *words, digest])


def build(place: Place, site: str) -> Json:
    """Raises `Refused` if the host's `pod` would undo what the box relies on."""
    ours, theirs = _ours(place, site), place.settings.pod
    try:
        pod: Json = json.loads(json.dumps(_merged(ours, theirs), allow_nan=False))
        spec = pod["spec"]
        for container in (*spec["containers"], *spec.get("initContainers", ())):
            container["securityContext"] = _merged(
                _LOCKED_DOWN, container.get("securityContext", {})
            )
        changed, unsafe = next(_changed(ours, pod), None), next(_unsafe(spec, "spec"), None)
    except (TypeError, ValueError, LookupError, AttributeError):
        raise Refused(
            f"hosts.{place.name}.pod is not shaped like a pod's manifest. "
            "See the examples in docs/kubernetes.md."
        ) from None
    if changed:
        raise Refused(f"hosts.{place.name}.pod sets {changed}, which is the box's. Remove it.")
    if unsafe:
        raise Refused(
            f"hosts.{place.name}.pod sets {unsafe}, but an agent's pod must stay unprivileged, "
            "with no service account token. Remove it."
        )
    return pod


def _ours(place: Place, site: str) -> Json:
    settings = place.settings
    container = {
        "name": CONTAINER,
        "image": settings.image,
        "command": [settings.pdx, "host", "keep", DIRECTORY, str(settings.abandon_seconds)],
        "env": [{"name": KEEPER_VARIABLE, "value": f"{DIRECTORY}/keeper.sock"}],
        "envFrom": [{"secretRef": {"name": name}} for name in settings.secrets],
        "resources": {
            kind: {name: str(amount) for name, amount in amounts.items()}
            for kind, amounts in settings.resources.model_dump().items()
        },
        "volumeMounts": [{"name": "pdx", "mountPath": DIRECTORY}],
        "securityContext": _LOCKED_DOWN,
        # So its last words are in its status, and the box needs no right to read logs.
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name_of(place, site),
            "labels": {"app.kubernetes.io/managed-by": "pandoras-box", TENANT: place.tenant},
            "annotations": {SITE: site},
        },
        "spec": {
            "containers": [container],
            "volumes": [{"name": "pdx", "emptyDir": {}}],
            "nodeSelector": settings.node_selector,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": _GRACE_SECONDS,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        },
    }


def _merged(ours: Any, theirs: Any) -> Any:
    """Tables merge, lists are added to, and an item with the name of one of ours merges into it."""
    if isinstance(ours, dict):
        return ours | {key: _merged(ours.get(key), value) for key, value in theirs.items()}
    if not isinstance(ours, list):
        return theirs
    if not isinstance(theirs, list):
        raise TypeError
    names = {each["name"]: at for at, each in enumerate(ours) if _has_name(each)}
    merged = list(ours)
    for each in theirs:
        if _has_name(each) and (at := names.get(each["name"])) is not None:
            merged[at] = _merged(merged[at], each)
        elif each not in ours:
            merged.append(each)
    return merged


def _has_name(item: Any) -> bool:
    # One volume may be mounted twice.
    return isinstance(item, dict) and "name" in item and "mountPath" not in item


def _changed(ours: Json, pod: Json) -> Iterator[str]:
    def fixed(pod: Json) -> Json:
        metadata, spec = pod["metadata"], pod["spec"]
        container = spec["containers"][0]
        return {
            **{key: pod[key] for key in ("apiVersion", "kind")},
            **{f"metadata.{key}": metadata.get(key) for key in ("name", "namespace")},
            f"the label {TENANT}": metadata["labels"][TENANT],
            f"the annotation {SITE}": metadata["annotations"][SITE],
            "spec.restartPolicy": spec["restartPolicy"],
            **{
                f"{key} of the container {CONTAINER}": container.get(key)
                for key in ("command", "args", "restartPolicy")
            },
            KEEPER_VARIABLE: container["env"][0],
        }

    return (name for name, value in fixed(pod).items() if value != fixed(ours)[name])


def _unsafe(value: Any, path: str) -> Iterator[str]:
    parent, key = ["", *path.split(".")][-2:]
    allowed = _ONLY.get(key, _ONLY.get(f"{parent}.{key}"))
    if (key == "runAsUser" and value == 0) or (parent == "volumes" and key not in _VOLUMES):
        allowed = ()
    if allowed is not None and value not in allowed:
        yield path
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _unsafe(each, f"{path}.{name}")
    elif isinstance(value, list):
        for each in value:
            yield from _unsafe(each, path)
