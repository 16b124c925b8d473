"""The carrier on a real cluster, logged in with the shipped Role and no more."""

import hashlib
import json
import random
import selectors
import shlex
import subprocess
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import urlencode

import pytest
import yaml

from pdx import __version__
from pdx.config.files.toml_file import as_model
from pdx.config.sections.hosts import HostSettings
from pdx.hosts.registry import hosts as hosts_of
from pdx.remote import carriers, dialling
from pdx.remote.errors import Refused, Unreachable
from pdx.remote.kubernetes import manifest
from pdx.remote.kubernetes.namespace import Namespace
from pdx.remote.kubernetes.pipe import ExecPipe
from pdx.remote.places import Place
from pdx.remote.record import Remote
from tests.support.hosts.cluster import ROLE
from tests.support.hosts.cluster_node import BIN
from tests.support.waiting import wait_until


class Host:
    def __init__(self, box, cluster, box_id="b0c5", **settings):
        self.box, self.cluster = box, cluster
        self.place = Place("pods", as_model(HostSettings, cluster.table(**settings)), box_id)
        self.carrier = carriers.of(self.place, box.env)
        self.delays = []

    def make(self, site):
        self.carrier.make(site, self.delays.append)
        return manifest.name_of(self.place, site)

    def dial(self, site):
        return closing(dialling.dial(self.box.paths, self.place, self.carrier, site, {}))

    def pipe(self, pod, *argv):
        query = [("stdin", "true"), ("stdout", "true"), *(("command", word) for word in argv)]
        namespace = Namespace(self.place.settings, self.box.env)
        return ExecPipe(namespace.upgrade(f"/{pod}/exec?{urlencode(query)}"))

    def sh(self, pod, script):
        return self.cluster.kubectl("exec", pod, "--", "sh", "-c", script).strip()

    def failure(self):
        return next((each for each in self.carrier.examine() if not each.ok), None)


def test_a_pod_is_made_once_holds_no_privilege_and_goes_at_once(box, cluster):
    cluster.add_secret("provider", THE_KEY="a-dummy")
    more = {
        "metadata": {"labels": {"team": "shop"}},
        "spec": {
            # If the keeper waited this out, so would the test.
            "terminationGracePeriodSeconds": 3600,
            "volumes": [{"name": "cache", "emptyDir": {}}],
            "containers": [{"name": "run", "volumeMounts": [{"name": "cache", "mountPath": "/c"}]}],
        },
    }
    host = Host(
        box,
        cluster,
        secrets=["provider"],
        resources={"requests": {"cpu": 0.01}, "limits": {"memory": "1Gi"}},
        node_selector={"kubernetes.io/hostname": "node"},
        pod=more,
    )
    assert host.failure() is None
    assert not cluster.pods()

    name = host.make("run_A.check")
    uid = cluster.pods()[name]["metadata"]["uid"]
    host.make("run_A.check")
    [pod] = cluster.pods().values()
    assert pod["metadata"]["uid"] == uid
    assert {"shop", "b0c5-pods"} <= set(pod["metadata"]["labels"].values())
    assert pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "10m"
    assert host.carrier.sites() == ["run_A.check"]
    assert Host(box, cluster, box_id="07e4").carrier.sites() == []
    assert host.carrier.ending("run_A.check") is None

    facts = (
        "id -un; echo $THE_KEY; ls -d /c /var/run/secrets; grep -E 'CapBnd|NoNewP' /proc/1/status"
    )
    assert host.sh(name, facts).split() == [
        *("worker", "a-dummy", "/c", "CapBnd:", "0000000000000000", "NoNewPrivs:", "1")
    ]
    orphan = host.sh(name, "sleep 0.1 >/dev/null 2>&1 & echo $!")
    cluster.wait(lambda: not host.sh(name, f"ls -d /proc/{orphan}; true"), "the orphan's reaping")
    by_hand = subprocess.run(
        shlex.split(host.carrier.by_hand("run_A.check")),
        input=b"echo $HOSTNAME",
        env={**box.env, "PATH": str(BIN)},
        capture_output=True,
    )
    assert by_hand.stdout.decode().strip() == name

    with host.dial("run_A.check") as line:
        assert (line.version, str(line.data)) == (__version__, "/pdx/b0c5-pods")
        host.carrier.remove("run_A.check")
        assert host.carrier.sites() == []
        # The name is still taken, or has only just been freed.
        host.make("run_A.check")
        assert line.stream.lost.wait(90)
    assert cluster.pods()[name]["metadata"]["uid"] != uid
    host.carrier.remove("run_A.check")
    cluster.wait_for_no_pods()
    host.carrier.remove("run_A.check")
    assert host.carrier.ending("run_A.check") == "Its pod was deleted."
    with pytest.raises(Unreachable, match="not found"):
        host.carrier.pipe("run_A.check")


def test_a_stream_carries_any_bytes_both_ways_and_no_outage_is_taken_for_an_ending(box, cluster):
    host = Host(box, cluster)
    name, block, blocks = host.make("run_a"), random.Random(0).randbytes(1 << 18), 128

    def read_back(pipe):
        digest, size = hashlib.sha256(), 0
        while size < len(block) * blocks and (data := pipe.read(90)):
            digest.update(data)
            size += len(data)
        return digest.digest()

    def flood(pipe):
        while True:
            pipe.write(block)
            written.append(1)

    with ThreadPoolExecutor() as threads, closing(host.pipe(name, "cat")) as pipe:
        assert pipe.read(0.01) is None
        tracemalloc.start()
        echoed = threads.submit(read_back, pipe)
        for _ in range(blocks):
            pipe.write(block)
        echoed.result()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert echoed.result() == hashlib.sha256(block * blocks).digest()
        assert most < 2 << 20

        cluster.cut_link()
        written = []
        reading, writing = threads.submit(pipe.read, 3600), threads.submit(flood, pipe)
        wait_until(
            lambda: written and not pipe._wait(selectors.EVENT_WRITE, 0.2),
            what="the socket to fill",
        )
        pipe.close()
        assert reading.result(90) == b""
        assert isinstance(writing.exception(90), OSError)
        cluster.mend_link()

    with host.dial("run_a") as line:
        cluster.kill_api()
        assert line.stream.lost.wait(90)
    troubles = []

    def is_answered():
        try:
            assert host.carrier.ending("run_a") is None
            return host.carrier.sites() == ["run_a"]
        except Unreachable as error:
            troubles.append(error)

    assert not is_answered()
    cluster.start_api(wait=False)
    wait_until(is_answered, timeout=300)
    assert {type(each) for each in troubles} == {Unreachable}
    assert "does not answer" in troubles[0].message
    with host.dial("run_a") as line:
        assert line.version == __version__


def test_a_pod_that_cannot_start_says_why_and_is_not_left(box, cluster):
    first = {"name": "first", "image": cluster.table()["image"], "command": ["sh", "-c", "exit 7"]}
    cases = [
        ({"pod": {"spec": {"initContainers": [first]}}}, "Error, exit 7"),
        ({"image": "localhost/absent:1"}, r"(ErrImagePull|ImagePullBackOff).*absent.*`image`"),
        ({"image": "Not An Image"}, "InvalidImageName.*`image`"),
        ({"secrets": ["absent"]}, 'secret "absent" not found.*Create it'),
        ({"pdx": "absent"}, 'StartError.*"absent".*Containerfile.worker'),
        ({"pdx": "git"}, "exit 1: git: 'host' is not a git command"),
        ({"resources": {"requests": {"cpu": "lots"}}}, "quantities must match.*supervisor.toml"),
        ({"pod": {"spec": {"tolerashuns": []}}}, 'unknown field "spec.tolerashuns".*toml'),
        ({"node_selector": {"a b": "c"}}, "spec.nodeSelector: Invalid value.*toml"),
        ({"namespace": "kube-system"}, 'cannot create resource "pods".*worker-role.yaml'),
        ({"context": "tset"}, "no context 'tset'. Did you mean 'test'"),
        ({"kubeconfig": "~/absent"}, f"no kubeconfig at {box.home}/absent"),
        (
            {"resources": {"requests": {"cpu": 9000}}, "start_seconds": 5},
            "within 5 s .Unschedulable.*Insufficient cpu.*`resources`",
        ),
    ]
    # All but the last would outlast the test if they waited.
    hosts = [Host(box, cluster, **{"start_seconds": 9000, **settings}) for settings, _ in cases]

    def start(host, site):
        host.make(site)
        # One that exits at once may be seen to run first.
        if host.place.settings.pdx == "git":
            ending = wait_until(lambda: host.carrier.ending(site))
            host.carrier.remove(site)
            raise Refused(ending)

    with ThreadPoolExecutor(len(cases)) as threads:
        tries = [threads.submit(start, host, f"run_{at}") for at, host in enumerate(hosts)]
    for tried, (_, why) in zip(tries, cases, strict=True):
        with pytest.raises(Refused, match=why):
            tried.result()
    assert len([why for why in hosts[-1].delays if "Insufficient cpu" in why]) > 1
    cluster.wait_for_no_pods()

    # No controller runs that would count what the namespace uses.
    full = {"hard": {"pods": "0"}, "used": {"pods": "0"}}
    cluster.create("ResourceQuota", "few", spec={"hard": full["hard"]})
    patch = ["--subresource=status", "--type=merge", "--patch", json.dumps({"status": full})]
    cluster.kubectl("patch", "resourcequota", "few", *patch)
    host = Host(box, cluster, start_seconds=0.1)
    assert "exceeded quota" in wait_until(host.failure).detail
    with pytest.raises(Refused, match=r"exceeded quota: few.*`slots`"):
        host.make("run_a")

    def make_room(why):
        cluster.kubectl("delete", "resourcequota", "few", "--ignore-not-found")

    Host(box, cluster).carrier.make("run_a", make_room)
    assert len(cluster.pods()) == 1


def test_what_admission_holds_up_is_named_and_a_pod_out_of_reach_is_waited_for(box, cluster):
    host, name = Host(box, cluster), cluster.namespace
    host.make("run_a")
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "CONNECT"]}
    broken = {
        "name": "broken.example.com",
        "clientConfig": {"service": {"namespace": name, "name": "absent"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
        "rules": [{**rule, "resources": ["pods", "pods/exec"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    kind = "ValidatingWebhookConfiguration"
    cluster.create(kind, name, apiVersion="admissionregistration.k8s.io/v1", webhooks=[broken])
    wait_until(host.failure)
    with pytest.raises(Refused, match=r"failed calling webhook.*broken.*mend that webhook"):
        host.make("run_b")

    def apply_to(operations):
        patch = [{"op": "replace", "path": "/webhooks/0/rules/0/operations", "value": operations}]
        cluster.kubectl("patch", kind, name, "--type=json", "--patch", json.dumps(patch))

    apply_to(["CONNECT"])
    wait_until(lambda: not host.failure())
    runs = hosts_of(box.paths, box.env).remote()
    try:
        with pytest.raises(Refused, match=r"cannot be reached.*broken.*`kubectl exec`"):
            runs.open("run_a", Remote(Host(box, cluster, start_seconds=2).place, "afk"))
        line = runs.open("run_a", Remote(host.place, "afk"), lambda why: apply_to(["UPDATE"]))
        assert line.version == __version__
    finally:
        runs.leave()


def test_a_pod_that_has_ended_says_how(box, cluster):
    small = Host(box, cluster, resources={"limits": {"memory": "200Mi"}})
    lonely = Host(box, cluster, abandon_seconds=6)
    with ThreadPoolExecutor() as threads:
        starved, evicted = threads.map(small.make, ["run_starved", "run_evicted"])
    lonely.make("run_held")
    with lonely.dial("run_held"):
        lonely.make("run_left")
        # Each is smaller than the keeper, so the kernel picks that.
        hog = "for i in $(seq 40); do dd if=/dev/zero bs=8M count=1 | sleep 90 & done; wait"
        cluster.kubectl("exec", starved, "--", "sh", "-c", hog, check=False)
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": evicted}}
        cluster.kubectl("patch", "pod", evicted, "-p", '{"metadata":{"finalizers":["a.b/c"]}}')
        path = f"/api/v1/namespaces/{cluster.namespace}/pods/{evicted}/eviction"
        cluster.kubectl("create", f"--raw={path}", "--filename=-", stdin=json.dumps(eviction))

        def ending(site):
            return wait_until(lambda: small.carrier.ending(site))

        assert "OOMKilled" in ending("run_starved")
        assert "limits.memory" in ending("run_starved")
        assert "EvictionByEvictionAPI" in ending("run_evicted")
        assert "Its box stayed away for 6 s" in ending("run_left")
        assert lonely.carrier.ending("run_held") is None
    assert "Its box stayed away" in ending("run_held")
    with pytest.raises(Refused, match="stayed away"):
        lonely.make("run_left")


def test_each_right_of_the_role_is_needed(box, cluster):
    host, role = Host(box, cluster), yaml.safe_load(ROLE.read_text())
    name = host.make("run_a")

    def exec_as_from_1_35():
        # This cluster is older, and asks for that right only of kubectl's other protocol.
        argv = [BIN / "kubectl", f"--kubeconfig={cluster.kubeconfig}", "exec", name, "--", "true"]
        done = box.run(*argv, env={"KUBECTL_REMOTE_COMMAND_WEBSOCKETS": "false"}, check=False)
        if done.returncode:
            raise Refused(done.stderr)

    uses = {
        ("create", "pods"): lambda: host.make("run_b"),
        ("get", "pods"): lambda: host.carrier.ending("run_a"),
        ("list", "pods"): host.carrier.sites,
        ("delete", "pods"): lambda: host.carrier.remove("run_a"),
        ("watch", "pods"): lambda: host.make("run_b"),
        ("get", "pods/exec"): lambda: host.carrier.pipe("run_a"),
        ("create", "pods/exec"): exec_as_from_1_35,
    }
    granted = [(verb, *rule["resources"]) for rule in role["rules"] for verb in rule["verbs"]]
    assert sorted(granted) == sorted(uses)
    for (verb, resource), use in uses.items():
        rest = [each for each in granted if each != (verb, resource)]
        rules = [{"apiGroups": [""], "verbs": [v], "resources": [r]} for v, r in rest]
        cluster.kubectl("patch", "role", "pdx-box", "--patch", json.dumps({"rules": rules}))
        lack = f"Its login may not {verb} {resource} in {cluster.namespace}."
        wait_until(lambda lack=lack: getattr(host.failure(), "detail", None) == lack, what=lack)
        assert "worker-role.yaml" in host.failure().fix
        with pytest.raises(Unreachable, match=f'cannot {verb} resource "{resource}"'):
            use()


def test_credentials_that_expire_are_renewed_and_a_failed_login_says_why(box, cluster):
    config = json.loads(cluster.kubeconfig.read_text())
    token, folder = config["users"][0]["user"]["token"], box.home / ".kube"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./login"}
    config["users"][0]["user"] = {"exec": {**plugin, "env": [{"name": "AT", "value": str(folder)}]}}
    folder.mkdir()
    (folder / "config").write_text(json.dumps(config))
    # Each call takes the next answer.
    (folder / "login").write_text(
        '#!/bin/sh\ncd "$AT"; head -n 1 answers | grep . && exec sed -i 1d answers\n'
        "echo Your session has expired. >&2; exit 1\n"
    )
    (folder / "login").chmod(0o700)
    statuses = [
        {"token": token, "expirationTimestamp": "2001-01-01T00:00:00Z"},
        {"token": "revoked-early"},
        {"token": token, "expirationTimestamp": "2999-01-01T00:00:00Z"},
        {"token": token},
    ]
    answers = folder / "answers"
    answers.write_text("".join(f"{json.dumps({'status': each})}\n" for each in statuses))
    table = cluster.table()
    del table["kubeconfig"]
    carrier = carriers.of(Place("pods", as_model(HostSettings, table), "b0c5"), box.env)

    left = []
    for _ in range(3):
        assert carrier.sites() == []
        left.append(len(answers.read_text().splitlines()))
    assert left == [3, 1, 1]

    # The person turns kubectl to another cluster.
    config["contexts"].append({"name": "live", "context": {"cluster": "absent"}})
    (folder / "config").write_text(json.dumps({**config, "current-context": "live"}))
    assert carrier.sites() == []

    (folder / "config").write_text(json.dumps(config))
    with pytest.raises(Refused, match=r"./login, gave no credentials. Your session has expired"):
        carrier.sites()
    answers.write_text(json.dumps({"status": {"token": token}}))

    def recovered():
        with suppress(Refused):
            return carrier.sites() == []

    wait_until(recovered)
    (folder / "config").write_text(f"users: [{{token: {token}")
    with pytest.raises(Refused, match="not a valid one") as refusal:
        carrier.sites()
    assert token not in refusal.value.message
