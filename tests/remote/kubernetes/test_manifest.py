"""What a host's `pod` may add to the manifest, and what it may not undo."""

import tomllib

import pytest

from pdx.config.files.toml_file import as_model
from pdx.config.sections.hosts import HostSettings
from pdx.remote import carriers, kubernetes
from pdx.remote.errors import Refused
from pdx.remote.kubernetes import manifest
from pdx.remote.places import Place


def place(pod="", name="pods", where=("context", "namespace")):
    table = {"kind": "kubernetes", "image": "worker:1", "secrets": ["a"], "pod": tomllib.loads(pod)}
    return Place(name, as_model(HostSettings, table | dict.fromkeys(where, "work")), "b0c5")


def test_the_table_adds_to_ours_and_a_container_of_its_own_is_locked_down_too():
    pod = """
    [spec]
    securityContext.runAsUser = 5
    tolerations = [{key = "agents"}]
    volumes = [{name = "cache", persistentVolumeClaim.claimName = "cache"}]
    initContainers = [{name = "first", image = "tools:1"}]
    [[spec.containers]]
    name = "run"
    envFrom = [{configMapRef.name = "b"}]
    volumeMounts = [{name = "cache", mountPath = "/a"}, {name = "pdx", mountPath = "/b"}]
    """
    spec = manifest.build(place(pod), "run_a")["spec"]
    [run], [first] = spec["containers"], spec["initContainers"]
    assert [each["name"] for each in spec["volumes"]] == ["pdx", "cache"]
    assert [each["mountPath"] for each in run["volumeMounts"]] == ["/pdx", "/a", "/b"]
    assert run["envFrom"] == [{"secretRef": {"name": "a"}}, {"configMapRef": {"name": "b"}}]
    assert (run["image"], spec["tolerations"]) == ("worker:1", [{"key": "agents"}])
    assert spec["securityContext"].items() >= {"runAsUser": 5, "runAsNonRoot": True}.items()
    locked = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    assert run["securityContext"] == first["securityContext"] == locked


def of_run(keys):
    return f'spec.containers = [{{name = "run", {keys}}}]'


@pytest.mark.parametrize(
    ("pod", "named"),
    [
        ("spec.automountServiceAccountToken = true", "spec.automountServiceAccountToken"),
        ("spec.hostNetwork = true", "spec.hostNetwork"),
        ("spec.securityContext.runAsUser = 0", "runAsUser"),
        ("spec.securityContext.runAsNonRoot = false", "runAsNonRoot"),
        ('spec.securityContext.seccompProfile.type = "Unconfined"', "seccompProfile.type"),
        ('spec.volumes = [{name = "v", hostPath.path = "/"}]', "spec.volumes.hostPath"),
        (
            'spec.volumes = [{name = "v", projected.sources = [{serviceAccountToken.path = "t"}]}]',
            "serviceAccountToken",
        ),
        (of_run("securityContext.allowPrivilegeEscalation = true"), "allowPrivilegeEscalation"),
        (of_run('securityContext.capabilities.add = ["SYS_ADMIN"]'), "capabilities.add"),
        ('spec.initContainers = [{name = "x", securityContext.privileged = true}]', "privileged"),
        ('spec.restartPolicy = "Always"', "spec.restartPolicy, which is the box's"),
        (of_run('args = ["x"]'), "args of the container run"),
        ('metadata.name = "mine"', "metadata.name"),
        ('metadata.labels."pandoras-box/tenant" = "x"', "the label pandoras-box/tenant"),
        ("spec = 3", "not shaped like"),
        ('spec.containers.name = "run"', "not shaped like"),
        ("spec.containers = [1]", "not shaped like"),
    ],
)
def test_it_cannot_undo_what_the_box_relies_on(pod, named):
    with pytest.raises(Refused, match=f"^hosts.pods.pod .*{named}"):
        manifest.build(place(pod), "run_a")


def test_any_site_has_a_name_of_its_own_that_kubernetes_accepts():
    sites = ["run_a", "run_A", "run-a", "run_a.check", "é", "r" * 300, "r" * 301, "a." * 40]
    names = [manifest.name_of(place(name=host), site) for site in sites for host in ("a", "b")]
    assert len(set(names)) == len(names)
    assert all(len(name) <= 63 and name.isascii() for name in names)
    assert all(word.isalnum() and word == word.lower() for n in names for word in n.split("-"))


@pytest.mark.parametrize(("given", "lacking"), [("context", "namespace"), ("namespace", "context")])
def test_where_the_pods_go_never_follows_kubectl(given, lacking):
    with pytest.raises(ValueError, match=f'add: {lacking} = "NAME"'):
        place(where=[given])


def test_without_the_client_the_refusal_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(kubernetes, "find_spec", lambda name: None)
    with pytest.raises(Refused, match="make local EXTRAS=kubernetes"):
        carriers.of(place(), {})
