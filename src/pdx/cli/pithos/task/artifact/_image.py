"""Reads the file of `--image` from the caller's side, and checks that it is a whole image."""

import os
import stat
import sys
from typing import BinaryIO

from pdx.cli.pithos.task.artifact import _measure
from pdx.cli.shared import context
from pdx.config import limits
from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.domain.records import Image
from pdx.system import commands
from pdx.system.masking import known

STDIN = "-"
_SECONDS = 60
_SHRINK = "Crop it or scale it down"


def read(spelling: str) -> tuple[Image, bytes]:
    """Call it before any transaction begins, since it may be slow."""
    if not spelling:
        raise Invalid("--image is empty text. Name a file, such as: --image page.png")
    sizes = limits.in_force()
    what = "Stdin" if spelling == STDIN else f"The file {spelling[:200]}"
    try:
        content = _start_of(spelling, sizes.image_bytes + 1)
    except OSError as error:
        raise Invalid(
            f"{what} cannot be read: {error.strerror}. Name an image file, or pipe one "
            "to `--image -`."
        ) from None
    if len(content) > sizes.image_bytes:
        raise Invalid(over(what, sizes.image_bytes, "image_bytes", _SHRINK))
    if not content:
        raise Invalid(f"{what} is empty. Save the image first, then attach it.")
    image = _checked(content, what, sizes.image_pixels)
    # Masking it would break the image.
    if known.mask().data(content) != content:
        raise Invalid(f"{what} holds a secret's value as text. Save it again without metadata.")
    return image, content


def _start_of(spelling: str, most: int) -> bytes:
    if spelling == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise Invalid("`--image -` needs the image from a pipe or a file, not a terminal.")
        return sys.stdin.buffer.read(most)
    # Over a link this process is outside the run's sandbox, or on another machine.
    with (context.link.open_file if context.link else _open)(spelling) as file:
        return file.read(most)


def _open(path: str) -> BinaryIO:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(None, "Not a plain file")
    return open(descriptor, "rb")


def _checked(content: bytes, what: str, most_pixels: int) -> Image:
    argv = [sys.executable, "-EP", _measure.__file__]
    done = commands.run(argv, stdin=content, timeout=_SECONDS)
    if done.status == _measure.UNKNOWN:
        raise Invalid(
            f"{what} is not a PNG, JPEG, WebP or GIF image, going by its content, or is cut short. "
            "Save it as one of those. SVG and HTML are never taken, since they can hold scripts."
        )
    if done.status:
        raise Invalid(
            f"{what} is cut short or damaged ({done.stderr.strip()[-200:]}). Save it again, and "
            "attach it once that has finished."
        )
    name, width, height = done.stdout.split()
    if int(width) * int(height) > most_pixels:
        raise Invalid(over(what, most_pixels, "image_pixels", _SHRINK, "pixels"))
    return Image(f"image/{name}", int(width), int(height), len(content))
