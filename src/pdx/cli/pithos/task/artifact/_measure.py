"""A program that prints the type and size of the image on its stdin, or why it is no whole image.

It stands alone, so that Pillow does not stay in a warm worker. It decodes no pixel, since it reads
a confined run's bytes outside the sandbox.
"""

import io
import sys
import warnings

UNKNOWN = 3
# Pillow tries no other. None of these can hold a script, as SVG can.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
# The orientations of a photo that a browser turns on its side.
_TURNED = (5, 6, 7, 8)


def main() -> int:
    from PIL import ExifTags, Image, UnidentifiedImageError

    # The caller has a limit of its own.
    Image.MAX_IMAGE_PIXELS = None
    warnings.simplefilter("ignore")
    file = io.BytesIO(content := sys.stdin.buffer.read())
    try:
        image = Image.open(file, formats=_FORMATS)
        # A camera's JPEG may hold further pictures, and then has this name.
        name = "jpeg" if image.format == "MPO" else str(image.format).lower()
        width, height = image.size
        if name == "jpeg" and image.getexif().get(ExifTags.Base.Orientation) in _TURNED:
            width, height = height, width
        if not _has_its_end(name, content[file.tell() :]):
            raise EOFError("it has no end")
        image.verify()
    except UnidentifiedImageError:
        return UNKNOWN
    except Exception as error:
        # Pillow raises errors of many classes.
        print(error, file=sys.stderr)
        return 1
    print(name, width, height)
    return 0


def _has_its_end(name: str, after_header: bytes) -> bool:
    """Pillow sees that for itself in a PNG or a WebP."""
    if name == "jpeg":
        # A phone may put a film after it.
        return b"\xff\xd9" in after_header
    return name != "gif" or after_header.endswith(b"\0;")


if __name__ == "__main__":
    sys.exit(main())
