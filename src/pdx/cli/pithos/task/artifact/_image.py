"""Reads the file of `--image` from the caller's side, and checks that it is a whole image."""

import io
import os
import stat
import sys
import warnings
from typing import BinaryIO

from pdx.cli.shared import context
from pdx.config import limits
from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.domain.records import Image
from pdx.system.masking import known

STDIN = "-"
# Pillow tries no other. None of these can hold a script, as SVG can.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
# The orientations of a photo that a browser shows on its side.
_TURNED = (5, 6, 7, 8)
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
    """No pixel is decoded: a confined run's bytes are read here, outside its sandbox."""
    # Without the last, Pillow would load every plugin that it has to find that one.
    from PIL import ExifTags, UnidentifiedImageError, WebPImagePlugin  # noqa: F401
    from PIL import Image as pillow

    # Pillow compares the header with this.
    pillow.MAX_IMAGE_PIXELS = most_pixels
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", pillow.DecompressionBombWarning)
            with pillow.open(file := io.BytesIO(content), formats=_FORMATS) as opened:
                # A camera's JPEG may hold further pictures, and then has this name.
                name = "jpeg" if opened.format == "MPO" else str(opened.format).lower()
                width, height = opened.size
                if name == "jpeg" and opened.getexif().get(ExifTags.Base.Orientation) in _TURNED:
                    width, height = height, width
                if not _has_its_end(name, content[file.tell() :]):
                    raise EOFError("it has no end")
                opened.verify()
    except (pillow.DecompressionBombWarning, pillow.DecompressionBombError):
        raise Invalid(over(what, most_pixels, "image_pixels", _SHRINK, "pixels")) from None
    except UnidentifiedImageError:
        raise Invalid(
            f"{what} is not a PNG, JPEG, WebP or GIF image, going by its content, or is cut short. "
            "Save it as one of those. SVG and HTML are never taken, since they can hold scripts."
        ) from None
    except Exception as error:
        # Pillow raises errors of many classes.
        raise Invalid(
            f"{what} is cut short or damaged ({str(error)[:200]}). Save it again, and attach it "
            "once that has finished."
        ) from None
    return Image(f"image/{name}", width, height, len(content))


def _has_its_end(name: str, after_header: bytes) -> bool:
    """Pillow sees that for itself in a PNG or a WebP."""
    if name == "jpeg":
        # A phone may put a film after it.
        return b"\xff\xd9" in after_header
    return name != "gif" or after_header.endswith(b"\0;")
