"""What `pdx host check` can tell of a cluster before it starts a pod."""

from collections.abc import Iterator
from importlib.metadata import version

from pdx.domain.text import one_line
from pdx.remote.carriers import Finding
from pdx.remote.errors import Unreachable
from pdx.remote.kubernetes import manifest
from pdx.remote.kubernetes.api import Denied
from pdx.remote.kubernetes.namespace import GRANT, Namespace
from pdx.remote.places import Place

# The same as containers/worker-role.yaml grants.
RIGHTS = (
    *(f"{verb} pods" for verb in ("create", "watch", "get", "list", "delete")),
    *("get pods/exec", "create pods/exec"),
)
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


def examine(place: Place, namespace: Namespace) -> list[Finding]:
    """Each step needs the one before, so it stops at the first that fails."""
    found = [Finding("client", True, f"kubernetes {version('kubernetes')}")]
    steps = _steps(place, namespace)
    for name in ("kubeconfig", "API server", "rights", "pod"):
        try:
            found.append(Finding(name, *next(steps)))
        except Denied as denied:
            found.append(Finding(name, False, denied.said, denied.fix))
        except Unreachable as error:
            found.append(Finding(name, False, error.message))
        if not found[-1].ok:
            break
    return found


def _steps(place: Place, namespace: Namespace) -> Iterator[tuple[bool, str, str]]:
    login = namespace.api.login()
    yield True, f"context {login.context}, namespace {namespace.name}", ""
    release = namespace.api.call("GET", "/version", namespace.seconds).get("gitVersion")
    yield True, one_line(f"{release} at {login.server}", 200), ""
    if lacking := [right for right in RIGHTS if not _is_allowed(namespace, right)]:
        yield False, f"Its login may not {', '.join(lacking)} in {namespace.name}.", GRANT
    yield True, ", ".join(RIGHTS), ""
    namespace.create(manifest.build(place, "dry-run"), really=False)
    yield True, "The cluster would admit it.", ""


def _is_allowed(namespace: Namespace, right: str) -> bool:
    verb, resource = right.split()
    resource, _, part = resource.partition("/")
    asked = {"namespace": namespace.name, "verb": verb, "resource": resource, "subresource": part}
    review = {"spec": {"resourceAttributes": asked}}
    answer = namespace.api.call("POST", _REVIEWS, namespace.seconds, review)
    return bool(answer.get("status", {}).get("allowed"))
