"""What a client and a warm worker say to each other.

The client loads this, so it uses only built-ins, and sits in no package that would load with it.

The worker speaks first, with its `build()`. A client of the same build sends a request: its
length, then a marshalled tuple, with stdin, stdout, stderr and the directory as descriptors.
While the command runs, any byte from the client is a Ctrl-C. The worker answers with FINISHED
and the exit code, or with DECLINED if it ran nothing.
"""

import posix
import sys

import pdx

LENGTH_BYTES = 4
FINISHED, DECLINED, INTERRUPT = b"F", b"D", b"I"


def build() -> bytes:
    """One line that is equal only where a command would behave the same in either process."""
    # The file's identity tells a reinstall from the installation that it replaced.
    found = posix.stat(pdx.__file__)
    installation = (found.st_dev, found.st_ino, found.st_mtime_ns)
    facts = (pdx.__version__, installation, sys.hexversion, sys.getfilesystemencoding())
    return f"{facts}\n".encode()
