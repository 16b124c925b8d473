"""A real Kubernetes of one node, in namespaces of its own with no route out. It needs root.

`python -m tests.support.hosts.cluster_node ROOT PID ARCHIVE` keeps one for as long as that process
lives, however that ends, and then removes all of it. Its disks are in memory.
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pdx.system.locks import locked
from tests.support.hosts.cluster_image import IMAGE, refresh
from tests.support.waiting import wait_until

BIN = Path(__file__).parents[3] / ".tools" / "cluster" / "bin"
ADDRESS = "10.200.0.1"
ENV = {"PATH": f"{BIN}:/usr/sbin:/usr/bin:/sbin:/bin"}
UNSHARE = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc"]
# The kubelet would set these for the whole machine, so it is shown files that already suit it.
_SYSCTLS = {"vm/overcommit_memory": 1, "kernel/panic": 10, "kernel/panic_on_oops": 1}
_CAPS = {"memory.limit_in_bytes": 8 << 30, "memory.max": 8 << 30, "pids.max": 8192}
# Process 1 of the node. It reaps the servers, and they all end with it.
_FIRST = f"""\
set -e
for folder in /run /var/log /var/lib; do mount -t tmpfs tmpfs $folder; done
for name in {" ".join(_SYSCTLS)}; do mount --bind "sysctl/$name" "/proc/sys/$name"; done
mount --make-rshared /
hostname node
ip link set lo up
ip address add {ADDRESS}/32 dev lo
touch entered
sleep infinity & wait
"""
_CONTAINERD = """\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{image}"
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "{root}/cni"
"""
_NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "type": "bridge",
    "isGateway": True,
    "ipam": {"type": "host-local", "subnet": "10.201.0.0/16", "routes": [{"dst": f"{ADDRESS}/32"}]},
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "protectKernelDefaults": True,
    "cgroupDriver": "cgroupfs",
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "maxOpenFiles": 4096,
    "makeIPTablesUtilChains": False,
    "resolvConf": "",
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"memory.available": "100Mi"},
}


class Node:
    """Any process may make one of these, to work on the node that is kept in `root`."""

    def __init__(self, root):
        self.root = Path(root)

    @property
    def facts(self):
        return json.loads((self.root / "facts.json").read_text())

    def inside(self, *argv, network=True):
        enter = ["nsenter", f"--target={self.facts['first']}", "--mount", "--uts", "--pid"]
        return [*enter, *["--net"] * network, f"--wdns={self.root}", *map(str, argv)]

    def start(self, *argv, network=True):
        with (self.root / f"{argv[0]}.log").open("a") as log:
            quiet = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            detached = self.inside("setsid", "--fork", *argv, network=network)
            subprocess.run(detached, env=ENV, check=True, **quiet)

    def relay(self, listener, target, is_inside=False):
        """A socat on the node's network or on the test's. Either way, it ends with the node."""

        def listens():
            for each in self.programs("socat"):
                with suppress(psutil.Error):
                    if listener in each.cmdline() and _listens(each):
                        return each
            return None

        self.start("socat", listener, target, network=is_inside)
        return wait_until(listens, state=self.logs)

    def programs(self, name):
        found = []
        for child in psutil.Process(self.facts["first"]).children():
            with suppress(psutil.Error):
                found += [child] if child.name().startswith(name) else []
        return found

    def kubectl(self, *args, stdin=None, check=True):
        """As the cluster's administrator."""
        argv = [BIN / "kubectl", f"--kubeconfig={self.root / 'admin.json'}", *args]
        env = {**ENV, "HOME": str(self.root)}
        done = subprocess.run(
            argv, input=stdin or "", env=env, capture_output=True, text=True, timeout=120
        )
        assert not check or done.returncode == 0, f"kubectl {args}: {done.stderr}"
        return done.stdout

    def kubeconfig(self, user, namespace="default", port=None):
        cluster = {
            "server": f"https://127.0.0.1:{port or self.facts['port']}",
            "certificate-authority": str(self.root / "server.crt"),
        }
        context = {"cluster": "test", "user": user, "namespace": namespace}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": self.facts["tokens"][user]}}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }

    def start_api(self):
        self.start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            *("--tls-cert-file=server.crt", "--tls-private-key-file=server.key"),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            "--service-account-key-file=server.key",
            "--service-account-signing-key-file=server.key",
            "--service-account-issuer=https://cluster.invalid",
            f"--advertise-address={ADDRESS}",
            "--service-cluster-ip-range=10.202.0.0/24",
            "--kubelet-preferred-address-types=InternalIP",
            # No controller runs that would take the taint off again.
            "--disable-admission-plugins=TaintNodesByCondition",
        )

    def wait_for_api(self):
        self.wait(lambda: self.kubectl("get", "--raw=/readyz", check=False) == "ok", "the API")

    def wait(self, condition, what):
        def paced():
            # Each question starts a kubectl, which would take a core from the servers.
            return condition() or time.sleep(0.3)

        return wait_until(paced, what=what, timeout=300, state=self.logs)

    def logs(self):
        logs = sorted(self.root.glob("*.log"))
        return "\n".join(f"--- {log.name}\n{log.read_text()[-1500:]}" for log in logs)


def _listens(process):
    """psutil would look for its sockets in this process's network."""
    with suppress(OSError):
        held = {os.readlink(fd) for fd in Path(f"/proc/{process.pid}/fd").iterdir()}
        for table, inode, mark in (("tcp", 9, "0A"), ("unix", 6, "00010000")):
            rows = map(str.split, Path(f"/proc/{process.pid}/net/{table}").read_text().splitlines())
            if any(row[3] == mark and f"socket:[{row[inode]}]" in held for row in rows):
                return True
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port, address="127.0.0.1"):
    """As socat spells it."""
    return f"TCP-LISTEN:{port},bind={address},fork,reuseaddr,nodelay,backlog=256"


def keep(root, owner, archive):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cgroups, started = _cgroups(root.name), []
    with locked(root / "alive"):
        try:
            _boot(Node(root), cgroups, archive, started)
            (root / "ready").touch()
            while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            for process in started:
                with suppress(psutil.Error):
                    process.kill()
                process.wait()
            wait_until(lambda: all(map(_removed, cgroups)), what="the pods' cgroups to empty")
            if (root / "ready").exists():
                shutil.rmtree(root, ignore_errors=True)


def _boot(node, cgroups, archive, started):
    for cgroup in cgroups:
        _make_cgroup(cgroup)
    for name, value in _SYSCTLS.items():
        _write(node.root / "sysctl" / name, f"{value}\n")
    argv = [*UNSHARE, "--kill-child", "sh", "-c", _FIRST]
    started.append(unshare := psutil.Popen(argv, cwd=node.root, env=ENV))
    node.wait(lambda: (node.root / "entered").exists() or unshare.poll(), "the namespaces")
    assert unshare.poll() is None, "The node's namespaces could not be set up."
    tokens = {user: secrets.token_hex(16) for user in ("admin", "box")}
    facts = {"first": unshare.children()[0].pid, "port": free_port(), "tokens": tokens}
    _write(node.root / "facts.json", facts)
    _configure(node)

    node.start("containerd", "--config=containerd.toml")
    node.start("etcd", "--data-dir=/var/lib/etcd")
    node.start_api()
    node.start("socat", "UNIX-LISTEN:api.sock,fork,backlog=256", "TCP:127.0.0.1:6443,nodelay")
    node.relay(listening(facts["port"]), "UNIX-CONNECT:api.sock")
    load = node.inside("ctr", "--namespace=k8s.io", "images", "import", archive)
    disk = Path(f"/proc/{facts['first']}/root")
    node.wait((disk / "run/containerd/containerd.sock").exists, "containerd")
    subprocess.run(load, env=ENV, check=True, timeout=600)
    refresh(archive, disk / "var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots")
    node.wait_for_api()

    alone = ("--kubeconfig=inside.json", "--leader-elect=false", "--secure-port=0")
    node.start("kube-scheduler", *alone)
    node.start(
        "kubelet", "--kubeconfig=inside.json", "--config=kubelet.json", f"--node-ip={ADDRESS}"
    )
    node.wait(lambda: " Ready " in node.kubectl("get", "nodes"), "the node")


def _configure(node):
    root, tokens = node.root, node.facts["tokens"]
    certify = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=cluster"]
    certify += ["-addext", "subjectAltName=IP:127.0.0.1"]
    certify += ["-keyout", "server.key", "-out", "server.crt"]
    subprocess.run(certify, cwd=root, env=ENV, check=True, capture_output=True)
    _write(root / "tokens.csv", "{admin},admin,1,system:masters\n{box},box,2\n".format(**tokens))
    _write(root / "admin.json", node.kubeconfig("admin"))
    _write(root / "inside.json", node.kubeconfig("admin", port=6443))
    _write(root / "containerd.toml", _CONTAINERD.format(image=IMAGE, root=root))
    _write(root / "cni" / "pods.conf", _NETWORK)
    _write(root / "kubelet.json", {**_KUBELET, "cgroupRoot": f"/{root.name}"})


def _write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))


def _cgroups(name):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    return [Path(place, name) for _, place, kind, *_ in mounts if kind in ("cgroup", "cgroup2")]


def _make_cgroup(cgroup):
    cgroup.mkdir()
    for name in ("cpuset.cpus", "cpuset.mems"):
        if (cgroup.parent / name).exists():
            (cgroup / name).write_text((cgroup.parent / name).read_text())
    for name, most in _CAPS.items():
        if (cgroup / name).exists():
            (cgroup / name).write_text(str(most))


def _removed(cgroup):
    for folder, _, _ in os.walk(cgroup, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)
    return not cgroup.exists()


if __name__ == "__main__":
    keep(Path(sys.argv[1]), psutil.Process(int(sys.argv[2])), Path(sys.argv[3]))
