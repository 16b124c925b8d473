"""A host that is a namespace of a Kubernetes cluster. Each of its sites is one pod."""

from collections.abc import Mapping
from importlib.util import find_spec

from pdx.remote.carriers import Carrier
from pdx.remote.errors import Refused
from pdx.remote.places import Place


def carrier(place: Place, env: Mapping[str, str]) -> Carrier:
    if find_spec("kubernetes") is None:
        raise Refused(
            "The Kubernetes client is not installed. In the checkout of Pandora's Box, run "
            "`make local EXTRAS=kubernetes`. Then close and open the box."
        )
    from pdx.remote.kubernetes.pods import Pods

    return Pods(place, env)
