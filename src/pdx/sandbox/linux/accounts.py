"""The person's account, where a directory service holds it. No sandbox can ask one."""

import os
import pwd
from contextlib import suppress
from pathlib import Path

from pdx.sandbox.confinement import Mount
from pdx.system.files import write_atomic

_USERS = Path("/etc/passwd")


def mounts(folder: Path) -> list[Mount]:
    """Without a name for its user, Node's `os.userInfo()` throws, and `initdb` refuses to run."""
    with suppress(KeyError, FileNotFoundError):
        me, listed = pwd.getpwuid(os.getuid()), _USERS.read_bytes()
        if os.fsencode(f"\n{me.pw_name}:") not in b"\n" + listed:
            line = f"{me.pw_name}:x:{me.pw_uid}:{me.pw_gid}::{me.pw_dir}:{me.pw_shell}\n"
            file, content = folder / "passwd", os.fsencode(line) + listed
            if not file.exists() or file.read_bytes() != content:
                write_atomic(file, content)
            return [Mount(file, _USERS)]
    return []
