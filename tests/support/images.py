"""Real image files, for tests of artifacts."""

import io
import random
import struct
import zlib

from PIL import Image

ADD = ("pithos", "task", "artifact", "add", "--kind", "screenshot", "--title", "The page")


def picture(form="PNG", size=(64, 48), frames=1, **options):
    """Of noise, so that it does not compress: a PNG has three bytes for each pixel."""
    noise = [random.Random(n).randbytes(3 * size[0] * size[1]) for n in range(frames)]
    first, *more = (Image.frombytes("RGB", size, each) for each in noise)
    if more:
        options |= {"save_all": True, "append_images": more}
    first.save(saved := io.BytesIO(), form, **options)
    return saved.getvalue()


def claiming_to_be(width, height):
    """A PNG whose header gives this size."""
    real = picture()
    header = b"IHDR" + struct.pack(">II", width, height) + real[24:29]
    return real[:12] + header + struct.pack(">I", zlib.crc32(header)) + real[33:]


def written(path, *args, **options):
    path.write_bytes(picture(*args, **options))
    return path


def saved_by(box, argv, **options):
    """What a command writes to stdout, as bytes."""
    file = box.root / "saved-image"
    box.run("sh", "-c", 'exec "$@" > "$0"', file, *argv, **options)
    return file.read_bytes()
