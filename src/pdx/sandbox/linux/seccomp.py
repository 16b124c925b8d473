"""The filter that refuses two things which no namespace covers.

One is typing into a terminal, whose next reader may be the person's shell. The other is the
kernel's keyring, which holds logins and is inherited.
"""

import errno
import struct

# By the kernel's name for an architecture: the number of ioctl, and those of the keyring's calls.
_CALLS = {
    0xC000003E: ((16, 514), (248, 249, 250)),  # x86-64, and x32
    0x40000003: ((54,), (286, 287, 288)),  # i386
    0xC00000B7: ((29,), (217, 218, 219)),  # arm64
    0x40000028: ((54,), (309, 310, 311)),  # arm
    0xC00000F3: ((29,), (217, 218, 219)),  # riscv64
}
# The same, as `uname -m` starts. On any other, the filter would refuse every call.
MACHINES = ("x86_64", "i686", "aarch64", "arm", "riscv64")
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
_X32_BIT = 0x40000000
_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
# Where the kernel puts each. It reads only the low half of a request.
_NUMBER, _ARCHITECTURE, _REQUEST = 0, 4, 24
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM

# An instruction, how many to skip if it holds and if it does not, and its operand.
Step = tuple[int, int, int, int]


def program() -> bytes:
    steps = [(_LOAD, 0, 0, _ARCHITECTURE)]
    for architecture, (ioctls, keyring) in _CALLS.items():
        typing = [(_LOAD, 0, 0, _REQUEST), *_refusing(_TIOCSTI, _TIOCLINUX), _end(_ALLOW)]
        calls = [(_LOAD, 0, 0, _NUMBER), (_AND, 0, 0, ~_X32_BIT & 0xFFFFFFFF), *_refusing(*keyring)]
        calls += [step for ioctl in ioctls for step in _when(ioctl, typing)]
        steps += _when(architecture, [*calls, _end(_ALLOW)])
    return b"".join(struct.pack("=HBBI", *step) for step in [*steps, _end(_REFUSE)])


def _when(value: int, steps: list[Step]) -> list[Step]:
    return [(_IF_EQUAL, 0, len(steps), value), *steps]


def _refusing(*values: int) -> list[Step]:
    return [step for value in values for step in _when(value, [_end(_REFUSE)])]


def _end(verdict: int) -> Step:
    return (_RETURN, 0, 0, verdict)
