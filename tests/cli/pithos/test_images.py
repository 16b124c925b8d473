"""An image as an artifact: what is taken, what is refused, and how it comes out again."""

import os
import sys

import pytest
from PIL import ExifTags
from PIL.Image import Exif
from PIL.PngImagePlugin import PngInfo

from tests.support.cli import InProcess
from tests.support.images import ADD, claiming_to_be, picture, saved_by, written
from tests.support.store import StoreDriver

SHOW = ("pithos", "task", "artifact", "show")
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


@pytest.fixture
def driver(box):
    return StoreDriver(box.paths.data)


@pytest.fixture
def cli(box, driver):
    """As a run that holds a task."""
    driver.add()
    box.env["PITHOS_RUN_ID"], *_ = driver.claim()
    return InProcess(box)


@pytest.mark.parametrize(
    ("form", "frames", "media_type"),
    [
        *(("PNG", 1, "image/png"), ("JPEG", 1, "image/jpeg"), ("MPO", 2, "image/jpeg")),
        *(("WEBP", 1, "image/webp"), ("WEBP", 3, "image/webp"), ("GIF", 3, "image/gif")),
    ],
)
def test_the_type_comes_from_the_content_and_half_a_file_is_refused(
    box, cli, form, frames, media_type
):
    file = written(box.root / "page é.svg", form, frames=frames)
    whole = file.read_bytes()

    image = cli.json(*ADD, "--image", file.name)["artifact"]["image"]

    assert image == {"media_type": media_type, "width": 64, "height": 48, "size_bytes": len(whole)}
    # Of a camera's several pictures, a browser shows the first.
    end = whole.index(b"\xff\xd9") if form == "MPO" else len(whole)
    for length in (20, end // 2, end - 40):
        refusal = cli.error(*ADD, "--image", "-", stdin=whole[:length])
        assert "cut short" in refusal["message"], length
    assert box.sql("SELECT content FROM artifact_images") == [{"content": whole}]


def test_a_phones_photo_is_measured_upright_and_its_preview_is_not_its_end(cli):
    (exif := Exif())[ExifTags.Base.Orientation] = 6
    photo = picture("JPEG", exif=exif, comment=picture("JPEG", (8, 8)))

    image = cli.json(*ADD, "--image", "-", stdin=photo + b"A film.")["artifact"]["image"]

    assert (image["width"], image["height"]) == (48, 64)
    assert "cut short" in cli.error(*ADD, "--image", "-", stdin=photo[:-40])["message"]


def test_no_pixel_is_decoded_and_pillow_is_not_loaded_where_the_command_runs(cli, monkeypatch):
    # Its pixels are far too few for its header, which only a decoder would see.
    tall = claiming_to_be(2560, 18_000)
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert cli.json(*ADD, "--image", "-", stdin=tall)["artifact"]["image"]["height"] == 18_000


def test_what_is_no_whole_image_is_refused_and_nothing_is_stored(box, driver, cli):
    os.mkfifo(box.root / "fifo.png")
    (box.root / "folder.png").mkdir()
    (box.root / "device.png").symlink_to("/dev/zero")
    flipped = bytearray(picture())
    flipped[-30] ^= 1
    (note := PngInfo()).add_text("Comment", secret := "sk-ant-api03-" + "k" * 40)
    contents = {
        "svg.png": (SVG, "not a PNG, JPEG, WebP or GIF"),
        "html.png": (b"<!doctype html><script>alert(1)</script>", "SVG and HTML are never"),
        "bmp.png": (picture("BMP"), "not a PNG"),
        "gif.png": (b"GIF89a<script>alert(1)</script>", "The file gif.png is"),
        "empty.png": (b"", "is empty"),
        "flipped.png": (flipped, "damaged"),
        "bomb.png": (claiming_to_be(50_000, 50_000), "limits.image_pixels"),
        "wide.png": (claiming_to_be(10_000, 10_001), "limits.image_pixels"),
        "secret.png": (picture(pnginfo=note), "holds a secret"),
    }
    for name, (content, _) in contents.items():
        (box.root / name).write_bytes(content)
    reasons = {name: why for name, (_, why) in contents.items()}
    reasons |= dict.fromkeys(("fifo.png", "folder.png", "device.png"), "Not a plain file")
    reasons |= {"missing.png": "No such file", "": "empty text", "-": "Stdin is empty"}
    before = driver.dump()

    for name, why in reasons.items():
        refusal = cli.error(*ADD, "--image", name, env={"ANTHROPIC_API_KEY": secret})
        assert (refusal["code"], why in refusal["message"]) == ("VALIDATION_ERROR", True), refusal
    assert "both read stdin" in cli.error(*ADD, "--image", "-", "--stdin")["message"]
    assert driver.dump() == before


def test_each_limit_takes_its_own_number_and_no_more(box, driver, cli):
    one = picture()
    limits = {"image_bytes": len(one), "image_pixels": 64 * 48, "task_images": 2}
    box.write_config("supervisor.toml", {"limits": limits})

    def refusal(content):
        return cli.error(*ADD, "--image", "-", stdin=content)["message"]

    assert "limits.image_bytes" in refusal(one + b"\0")
    assert "limits.image_pixels" in refusal(picture("JPEG", (64, 49)))
    first = cli.json(*ADD, "--image", "-", stdin=one)["artifact"]["id"]
    cli.run(*ADD, "--image", "-", stdin=picture("GIF", (32, 32), frames=4))
    cli.run("pithos", "task", "artifact", "reject", first, "--reason", "Blurred")
    before = driver.dump()
    assert "limits.task_images" in refusal(one)
    assert driver.dump() == before
    assert "image" not in cli.json(*ADD)["artifact"]


@pytest.mark.slow
def test_it_is_shown_found_exported_and_kept_by_a_backup(box, cli):
    file = written(box.root / "page.png")
    added = cli.json(*ADD, "--image", file, "--stdin", stdin="A wombat in the footer.")["artifact"]
    id, task = added["id"], added["task_id"]
    plain = cli.json(*ADD)["artifact"]["id"]
    rejected = cli.json(*ADD, "--image", file)["artifact"]["id"]
    cli.run("pithos", "task", "artifact", "reject", rejected, "--reason", "Twice")

    for words in (SHOW, ("pdx", "show")):
        said = cli.run(*words, id).stdout
        assert "PNG of 64 x 48 pixels" in said
        assert f"pithos task artifact show {id} --image > {id}.png" in said
        assert cli.json(*words, id, "--json")["artifact"]["image"] == added["image"]
    for words in (("pithos", "task", "artifact", "list"), ("pdx", "show")):
        said = cli.run(*words, task).stdout
        assert f"{id} [screenshot] [image] The page" in said
        assert f"{plain} [screenshot] The page" in said
    assert "has no image" in cli.error(*SHOW, plain, "--image")["message"]
    del box.env["PITHOS_RUN_ID"]
    assert id in cli.run("pdx", "search", "wombat", "--json").stdout

    cli.run("pdx", "export", notes := box.root / "notes")
    exported = notes / f"artifacts/{id}.png"
    assert list(notes.rglob("*.png")) == [exported]
    assert exported.read_bytes() == file.read_bytes()
    assert f"![The page](../artifacts/{id}.png)" in exported.with_suffix(".md").read_text()
    again = cli.json("pdx", "export", notes, "--json")
    assert (again["created"], again["updated"], again["skipped"]) == (0, 0, [])
    exported.write_bytes(b"Mine")
    assert cli.json("pdx", "export", notes, "--json")["skipped"] == [f"artifacts/{id}.png"]
    assert exported.read_bytes() == b"Mine"

    box.run("pdx", "backup", backup := box.root / "backup.sqlite")
    elsewhere = {"PDX_DATA_DIR": box.root / "restored"}
    box.run("pdx", "restore", backup, env=elsewhere)
    assert saved_by(box, (*SHOW, id, "--image"), env=elsewhere) == file.read_bytes()
