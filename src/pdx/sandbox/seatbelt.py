"""A confinement as a profile for sandbox-exec, on macOS. It has never been run there."""

import os
from collections.abc import Iterable, Iterator

from pdx.sandbox.confinement import Confinement

# Of several rules that fit, the last one decides.
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read-metadata)
(allow file-read* (literal "/") (subpath "/dev"))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|fd/[0-9]+)$"))
(deny file-read* (regex #"^/dev/ttys"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys"))
(deny file-ioctl (ioctl-command TIOCSTI))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.trustd.agent"))
(allow system-socket)"""
_OPEN_NETWORK = """\
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))"""
# A socket goes with its folder, as it does on Linux.
_RULES = {
    "none": "(deny file-read-data file-read-xattr file-write* network-bind network-outbound {0})",
    "read": "(allow file-read* network-outbound {0})\n(deny file-write* network-bind {0})",
    "write": "(allow file-read* file-write* network-bind network-inbound network-outbound {0})",
}


def arguments(confinement: Confinement, ports: Iterable[int] = ()) -> list[str]:
    """Paths go as parameters, so that none is read as code. `ports` are open on loopback."""
    # Nothing can be shown at another path, so what a mount would cover is hidden.
    entries = confinement.plus(hide=(mount.at for mount in confinement.mounts)).entries
    rules = [
        _RULES[access].format(f'(subpath (param "P{n}"))')
        for n, access in enumerate(entries.values())
    ]
    paths = [*entries, os.path.realpath(confinement.cwd)]
    # Without this, a program that starts in a hidden folder cannot even learn where it is.
    rules.append(f'(allow file-read-data (literal (param "P{len(entries)}")))')
    profile = "\n".join([_BASE, *rules, *_network(confinement, ports)])
    return [
        *(word for n, path in enumerate(paths) for word in ("-D", f"P{n}={path}")),
        "-p",
        profile,
    ]


def _network(confinement: Confinement, ports: Iterable[int]) -> Iterator[str]:
    if confinement.network == "open":
        yield _OPEN_NETWORK
    for port in ports:
        yield f'(allow network-outbound (remote ip "localhost:{port:d}"))'
