"""What a pod's status means to the box, in the engine's words and with the fix."""

from dataclasses import dataclass
from typing import Any

from pdx.domain.text import one_line
from pdx.remote.carriers import DELETED
from pdx.remote.kubernetes.manifest import CONTAINER

Json = dict[str, Any]

_IMAGE = "Check the host's `image`. A private one needs imagePullSecrets in its `pod`."
_BUILD = "Build the image from containers/Containerfile.worker."
# Reasons for which a container waits that no more waiting will mend.
_FIXES = {
    **dict.fromkeys(("ErrImagePull", "ImagePullBackOff"), _IMAGE),
    **dict.fromkeys(("ErrImageNeverPull", "InvalidImageName"), _IMAGE),
    "CreateContainerConfigError": "Create it in the namespace, or take it out of the host's table.",
    "CreateContainerError": _BUILD,
    "RunContainerError": _BUILD,
}
# A node that starts many pods at once says these, and then tries again.
_PASSING = ("pull QPS exceeded", "failed to sync", "deadline exceeded", "reserve container name")
_NO_ROOM = "Ask for less in the host's `resources`, check its `node_selector`, or add a node."


@dataclass(frozen=True)
class Delay:
    why: str
    fix: str = ""
    is_hopeless: bool = False


def delay(pod: Json, last: Delay | None = None) -> Delay | None:
    """Why a pod that has not ended cannot be dialled yet."""
    status = pod.get("status", {})
    if "running" in _state(pod):
        return None
    for each in status.get("conditions") or ():
        if each["type"] == "PodScheduled" and each["status"] == "False":
            return Delay(_said(each), _NO_ROOM)
    for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        waiting = each.get("state", {}).get("waiting", {})
        if fix := _FIXES.get(waiting.get("reason")):
            why = _said(waiting)
            # It follows any failed pull, and an older kubelet does not say which.
            if waiting["reason"] == "ImagePullBackOff" and last and last.fix == _IMAGE:
                return last
            if "runAsNonRoot" in why:
                fix = "Give the image a USER that is a number other than 0."
            return Delay(why, fix, not any(words in why for words in _PASSING))
    return Delay(_said(_state(pod).get("waiting", {})) or "Pending")


def ending(pod: Json) -> str | None:
    """Why it will never run anything again. A node that is merely silent gives no such thing."""
    status, ended = pod.get("status", {}), _state(pod).get("terminated")
    if status.get("phase") == "Failed" and "waiting" in _state(pod):
        firsts = (each.get("state", {}) for each in status.get("initContainerStatuses") or ())
        ends = (each.get("terminated", {}) for each in firsts)
        ended = next((each for each in ends if each.get("exitCode")), None)
    if not ended and status.get("phase") not in ("Failed", "Succeeded"):
        return None
    disruptions = (
        each for each in status.get("conditions") or () if each["type"] == "DisruptionTarget"
    )
    why = _said(status) or _said(next(disruptions, {}))
    if not why and is_leaving(pod):
        return DELETED
    if not why and ended:
        why = _said({**ended, "reason": f"{ended.get('reason')}, exit {ended.get('exitCode')}"})
    fix = ""
    if "OOMKilled" in why:
        fix = " Raise limits.memory in the host's `resources`."
    elif "StartError" in why:
        fix = f" {_BUILD}"
    return f"Its pod ended ({why or status['phase']}).{fix}"


def is_leaving(pod: Json) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def _state(pod: Json) -> Json:
    statuses = pod.get("status", {}).get("containerStatuses") or ()
    return next((each["state"] for each in statuses if each["name"] == CONTAINER), {})


def _said(part: Json) -> str:
    words = filter(None, (part.get("reason"), part.get("message", "").strip()))
    return one_line(": ".join(words), 700).rstrip(".")
