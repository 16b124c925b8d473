"""A real sshd, with a network, mounts and pids of its own. This machine's network is untouched.

Both ends of its cable are in namespaces that the test made, and the box's `ssh` enters the near
one through a ProxyCommand.
"""

import os
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

import psutil

from tests.support.box import system_path
from tests.support.hosts.far import FarHost
from tests.support.sandboxes import ordinary_user
from tests.support.sandboxes.ordinary_user import NOBODY
from tests.support.waiting import wait_until

_ENV = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
_ADDRESSES = {"near": "192.0.2.1", "far": "192.0.2.2"}
_OWN_PIDS = ("unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child")
# It is pid 1, reaps while it waits, and takes all with it once the test closes its input.
_BOOT = """
set -e
root=$1; shift
mount -t tmpfs -o mode=755 none /run
mkdir /run/sshd
mount --bind "$root/passwd" /etc/passwd
for hidden; do [ ! -d "$hidden" ] || mount -t tmpfs -o mode=0 none "$hidden"; done
"$(command -v sshd)" -D -e -f "$root/sshd_config" &
cat
exit
"""


@cache
def refusal():
    """Why tests marked `sshd` cannot run here, if so."""
    for name in ("sshd", "ssh", "ip", "socat", "nsenter"):
        if not shutil.which(name, path=_ENV["PATH"]):
            return f"There is no {name}. On Debian: apt-get install openssh-server iproute2 socat"
    if os.geteuid():
        return "Only root can give an sshd its namespaces and its user."
    cable = [*_OWN_PIDS, "--net", "ip", "link", "add", "near", "type", "veth", "peer", "far"]
    done = subprocess.run(cable, env=_ENV, capture_output=True, text=True, timeout=60)
    return f"This machine refuses the namespaces. {done.stderr}" if done.returncode else None


class Sshd(FarHost):
    def __init__(self, box, name="far"):
        super().__init__(box, name)
        self._helpers, self._machine = [], None
        # The box's end: its key, its known hosts and its config.
        self.client = box.root / f"ssh-{name}"
        self.known_hosts = self.client / "known_hosts"
        self.ssh = ("ssh", "-F", str(self.client / "config"))
        try:
            # The folder that holds its `pdx`.
            self.bin = ordinary_user.install(self.root / "installed").parent
            self.python = str((self.bin / "python").resolve())
            self._networks = {end: self._new_network() for end in _ADDRESSES}
            self._lay_cable()
            self._write_both_configs()
            self.set_env(PATH=":".join([str(self.bin), *system_path()]))
            self._boot()
        except BaseException:
            self.destroy()
            raise

    def table(self, **keys):
        return super().table(**{"ssh_config": self.ssh[-1], **keys})

    def cut(self):
        """Packets are lost both ways, in silence: each end addresses them to no card."""
        for end, other in (("near", "far"), ("far", "near")):
            self._ip(end, f"neigh replace {_ADDRESSES[other]} lladdr 02:00:00:00:00:99 dev {end}")

    def mend(self):
        for end, other in (("near", "far"), ("far", "near")):
            self._ip(end, f"neigh del {_ADDRESSES[other]} dev {end}")

    def reboot(self):
        self._halt()
        self._boot()

    def change_host_key(self):
        _new_key(self.root / "host_key")
        self.reboot()

    def install(self, model, kind):
        self.bridge(urlsplit(model.url).port)
        super().install(model, kind)

    def bridge(self, port):
        """Its loopback leads to the test's at this port, also while the cable is cut."""
        if (way := self.client / f"{port}.sock").exists():
            return
        # By a relative name, since the box's folder may be too long for a socket.
        listen = f"TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr,nodelay"
        self._helper("socat", f"UNIX-LISTEN:{way.name},fork", f"TCP:127.0.0.1:{port},nodelay")
        self._helper(*self._enter("far"), "socat", listen, f"UNIX-CONNECT:{way.name}")
        wait_until(lambda: way.exists() and self._listens(port))

    def hand_over(self):
        # It complains of files that go meanwhile.
        give = ["-user", "0", "-execdir", "chown", "-h", f"{NOBODY}:{NOBODY}", "{}", "+"]
        find = ["find", self.home, self.root / "tmp", *give]
        subprocess.run(find, env=_ENV, cwd="/", capture_output=True)
        os.chown(self.root, NOBODY, NOBODY)

    def processes(self):
        found = []
        for process in psutil.Process(self._machine.pid).children(recursive=True):
            with suppress(psutil.Error):
                is_live = process.status() != psutil.STATUS_ZOMBIE
                if is_live and process.uids().real == NOBODY and process.name() != "sshd":
                    found.append(process)
        return found

    def destroy(self):
        self._halt()
        for helper in self._helpers:
            os.killpg(helper.pid, signal.SIGKILL)
            helper.communicate()
        self._helpers.clear()
        super().destroy()

    def _helper(self, *argv):
        self.client.mkdir(exist_ok=True)
        self._helpers.append(
            subprocess.Popen(
                argv, env=_ENV, cwd=self.client, stdin=subprocess.PIPE, start_new_session=True
            )
        )
        return self._helpers[-1]

    def _new_network(self):
        holder = self._helper("unshare", "--net", "cat")
        wait_until(lambda: psutil.Process(holder.pid).name() == "cat")
        return holder.pid

    def _enter(self, end):
        return [shutil.which("nsenter", path=_ENV["PATH"]), "-n", "-t", str(self._networks[end])]

    def _ip(self, end, *lines):
        argv = [*self._enter(end), "ip", "-batch", "-"]
        subprocess.run(argv, env=_ENV, input="\n".join(lines) + "\n", text=True, check=True)

    def _lay_cable(self):
        self._ip("near", f"link add near type veth peer far netns {self._networks['far']}")
        for end, address in _ADDRESSES.items():
            self._ip(
                end, f"addr add {address}/30 dev {end}", f"link set {end} up", "link set lo up"
            )

    def _listens(self, port):
        with open(f"/proc/{self._networks['far']}/net/tcp") as table:
            return any(f":{port:04X} 00000000:0000 0A" in line for line in table)

    def _write_both_configs(self):
        (self.root / "passwd").write_text(
            "root:*:0:0::/:/bin/false\nsshd:*:100:65534::/run/sshd:/bin/false\n"
            f"worker:*:{NOBODY}:{NOBODY}::{self.home}:/bin/bash\n"
        )
        (self.root / "sshd_config").write_text(
            f"ListenAddress {_ADDRESSES['far']}\nHostKey {self.root}/host_key\nPidFile none\n"
            "UsePAM no\nStrictModes no\nPermitUserEnvironment yes\nAllowUsers worker\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nPrintMotd no\n"
            "PrintLastLog no\nKexAlgorithms curve25519-sha256\n"
        )
        self.known_hosts.write_text(f"{self.name} {_new_key(self.root / 'host_key')}")
        self.write(".ssh/authorized_keys", _new_key(self.client / "key"))
        proxy = [*self._enter("near"), "socat", "-", f"TCP:{_ADDRESSES['far']}:22,nodelay"]
        (self.client / "config").write_text(
            f'User worker\nIdentityFile "{self.client}/key"\nIdentitiesOnly yes\n'
            f'IdentityAgent none\nUserKnownHostsFile "{self.known_hosts}"\n'
            f"GlobalKnownHostsFile /dev/null\nProxyCommand {shlex.join(proxy)}\n"
        )

    def _boot(self):
        hidden = [self.box.paths.data, self.box.root, self.box.tmux_dir]
        argv = [*self._enter("far"), *_OWN_PIDS, "bash", "-c", _BOOT, "boot", self.root, *hidden]
        with (log := self.client / "sshd.log").open("w") as file:
            self._machine = subprocess.Popen(
                argv, env=_ENV, cwd="/", stdin=subprocess.PIPE, stdout=file, stderr=file
            )
        wait_until(lambda: "listening" in log.read_text() or self._machine.poll() is not None)
        assert self._machine.poll() is None, log.read_text()

    def _halt(self):
        if machine := self._machine:
            for first in psutil.Process(machine.pid).children() if machine.poll() is None else ():
                first.kill()
            machine.communicate()
            self._machine = None


def _new_key(file):
    """Returns the public half."""
    file.unlink(missing_ok=True)
    keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", file]
    subprocess.run(keygen, env=_ENV, check=True)
    return file.with_suffix(".pub").read_text()
