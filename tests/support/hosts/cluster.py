"""One real cluster for a whole test run, lent to one test at a time with a namespace of its own.

    with cluster.borrowed() as lent:
        box.write_config("supervisor.toml", {"hosts": {"pods": lent.table()}})

The box logs in as a user who has the shipped Role and no more, and the namespace enforces the
restricted Pod Security level.
"""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from pdx.system.locks import is_locked, locked
from tests.containers import podman as containers
from tests.support.harness.pinned import lacking
from tests.support.hosts import cluster_image
from tests.support.hosts.cluster_image import IMAGE
from tests.support.hosts.cluster_node import ADDRESS, BIN, ENV, UNSHARE, Node, free_port, listening
from tests.support.waiting import wait_until

ROLE = containers.ROOT / "containers" / "worker-role.yaml"
_PROGRAMS = ("containerd", "ctr", "runc", "socat", "ip", "openssl", "/usr/lib/cni/bridge")


def refusal():
    """Why no cluster can run here, as far as can be told without starting one."""
    if not (BIN / "kubelet").exists():
        return f"Kubernetes is not in {BIN}. `make cluster` installs it."
    if missing := [name for name in _PROGRAMS if not shutil.which(name, path=ENV["PATH"])]:
        return f"A cluster needs {', '.join(missing)}. .ci/run names the packages."
    tried = subprocess.run([*UNSHARE, "true"], env=ENV, capture_output=True, text=True)
    return f"A cluster needs root and namespaces. {tried.stderr}" if tried.returncode else None


def shared():
    """The first of a run's workers to ask starts it. It ends when the run's process does."""
    run = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
    root = Path(f"/tmp/pdx-cluster-{run}")
    if (root / "ready").exists() and is_locked(root / "alive"):
        return Node(root)
    if reason := refusal():
        lacking(reason)
    try:
        archive = cluster_image.archive()
    except containers.Refused as error:
        lacking(f"The worker image cannot be built. {error}")
    root.mkdir(mode=0o700, exist_ok=True)
    with locked(root / "starting"):
        if not (root / "keeper.log").exists():
            _start(root, run, archive)
    assert (root / "ready").exists(), f"The cluster did not start.\n{Node(root).logs()}"
    return Node(root)


def _start(root, run, archive):
    argv = [sys.executable, "-m", "tests.support.hosts.cluster_node", root, str(run), archive]
    with (root / "keeper.log").open("w") as log:
        quiet = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        keeper = subprocess.Popen(argv, cwd=containers.ROOT, start_new_session=True, **quiet)
    wait_until(lambda: (root / "ready").exists() or keeper.poll() is not None, timeout=900)


@contextmanager
def borrowed():
    node = shared()
    # The borrower may kill the API server.
    with locked(node.root / "borrowed"):
        lent = Cluster(node)
        try:
            lent.furnish()
            yield lent
        finally:
            lent.give_back()


class Cluster:
    def __init__(self, node):
        self.node = node
        self.namespace = f"test-{secrets.token_hex(4)}"
        self.kubeconfig = node.root / f"{self.namespace}.json"
        self._pods = f"/api/v1/namespaces/{self.namespace}/pods"
        self._relays, self._has_killed = [], False

    def furnish(self):
        # The box has a way in of its own, so that its link can be cut and the test's not.
        port = free_port()
        self._link = self._relay(listening(port), "UNIX-CONNECT:api.sock")
        self.kubeconfig.write_text(json.dumps(self.node.kubeconfig("box", self.namespace, port)))
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        role = yaml.safe_load(ROLE.read_text())
        binding = {
            "apiVersion": role["apiVersion"],
            "roleRef": {"kind": "Role", **role["metadata"]},
            "subjects": [{"kind": "User", "name": "box"}],
        }
        self._create(
            _object("Namespace", self.namespace, labels),
            _object("ServiceAccount", "default"),
            role,
            _object("RoleBinding", "box", **binding),
        )

    def table(self, **settings):
        """For `[hosts.NAME]`."""
        where = {"kubeconfig": str(self.kubeconfig), "context": "test", "namespace": self.namespace}
        return {"kind": "kubernetes", **where, "image": IMAGE, **settings}

    def kubectl(self, *args, **options):
        return self.node.kubectl(f"--namespace={self.namespace}", *args, **options)

    def create(self, kind, name, **fields):
        self._create(_object(kind, name, **fields))

    def add_secret(self, name, **variables):
        self.create("Secret", name, stringData=variables)

    def pods(self):
        """By name, with those that are being deleted."""
        listed = self.kubectl("get", f"--raw={self._pods}")
        return {pod["metadata"]["name"]: pod for pod in json.loads(listed)["items"]}

    def keeper_of(self, name):
        """Process 1 of a pod that runs, with the pid that it has in the test."""
        for runtime in self.node.programs("containerd-shim"):
            for process in runtime.children():
                with suppress(psutil.Error):
                    is_keeper = "keep" in process.cmdline()
                    if is_keeper and process.environ().get("HOSTNAME") == name:
                        return process
        raise AssertionError(f"The pod {name} has no keeper.")

    def delete_pod(self, name, grace=None):
        flags = [] if grace is None else [f"--grace-period={max(grace, 1)}"]
        self.kubectl("delete", "pod", name, "--wait=false", "--ignore-not-found", *flags)

    def wait(self, condition, what):
        """For a condition that asks the cluster."""
        return self.node.wait(condition, what)

    def wait_for_no_pods(self):
        self.wait(lambda: not self.pods(), "every pod to be gone")

    def kill_api(self):
        self._has_killed = True
        for server in self.node.programs("kube-apiserver"):
            server.kill()
        wait_until(lambda: not self.node.programs("kube-apiserver"), what="the API server's end")

    def start_api(self, wait=True):
        if not self.node.programs("kube-apiserver"):
            self.node.start_api()
        if wait:
            self.node.wait_for_api()

    def cut_link(self):
        """Between the box and the API server. Nothing is closed, and nothing arrives."""
        os.killpg(self._link.pid, signal.SIGSTOP)

    def mend_link(self):
        os.killpg(self._link.pid, signal.SIGCONT)

    def expose(self, port):
        """Lets pods reach this port of the test's loopback. Returns the URL that they use."""
        name = f"{self.namespace}-{port}.sock"
        self._relay(f"UNIX-LISTEN:{name},fork", f"TCP:127.0.0.1:{port},nodelay")
        self._relay(listening(port, ADDRESS), f"UNIX-CONNECT:{name}", is_inside=True)
        return f"http://{ADDRESS}:{port}"

    def give_back(self):
        for relay in self._relays:
            with suppress(ProcessLookupError):
                os.killpg(relay.pid, signal.SIGKILL)
        self.start_api(wait=self._has_killed)
        self.kubectl("delete", f"--raw={self._pods}?gracePeriodSeconds=1")

    def _create(self, *objects):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.kubectl("create", "--validate=false", "--filename=-", stdin=listed)

    def _relay(self, *ends, is_inside=False):
        self._relays.append(self.node.relay(*ends, is_inside=is_inside))
        return self._relays[-1]


def _object(kind, name, labels=None, **fields):
    return {
        "apiVersion": "v1",
        "kind": kind,
        "metadata": {"name": name, "labels": labels},
        **fields,
    }
