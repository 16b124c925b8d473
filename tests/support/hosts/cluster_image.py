"""The worker image, built from its Containerfile and this checkout, with no network."""

import compileall
import hashlib
import shutil
from pathlib import Path

from tests.containers import podman as containers
from tests.containers.podman import CACHE, ROOT, must, uv
from tests.support.harness import pinned

IMAGE = "localhost/pdx-worker:test"
_BASE = "localhost/pdx-worker-base"
_FILE = ROOT / "containers" / "Containerfile.worker"
# A node also needs an image that only waits, to hold each pod's namespaces. This one does both.
_BASE_FILE = f"""\
FROM {containers.BASE}
COPY claude /usr/local/bin/claude
CMD ["sleep", "infinity"]
"""
_SOURCE = ROOT / "src" / "pdx"


def archive():
    """A file for `ctr images import`. Raises `containers.Refused` if Podman cannot run here."""
    pinned.require("claude")
    claude = (pinned.PINNED / "claude").resolve()
    recipe = _digest([_FILE, ROOT / "uv.lock", pinned.PINNED.parents[1] / "package-lock.json"])
    file = CACHE / f"worker-{recipe}.tar"
    if not file.exists():
        with containers.based() as podman:
            if not file.exists():
                _build(podman, claude, file)
    return file


def refresh(file, layers):
    """If the source has changed since the build, puts it into the image as a node has unpacked it.

    That takes a second, and a new build would take a minute.
    """
    if file.with_suffix(".source").read_text() != _source_digest():
        compileall.compile_dir(_SOURCE, quiet=2)
        [installed] = layers.glob("*/fs/opt/pdx/lib/*/site-packages/pdx")
        shutil.rmtree(installed)
        shutil.copytree(_SOURCE, installed)


def _source_digest():
    return _digest([*_SOURCE.rglob("*.py"), *(ROOT / "resources").rglob("*")])


def _digest(paths):
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, paths)):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def _build(podman, claude, file):
    build = ["build", "--network=none", "--pull=never", "--layers"]
    base = f"{_BASE}:{claude.stat().st_size}"
    if podman("image", "exists", base).returncode:
        (context := podman.scratch / "base").mkdir()
        shutil.copy(claude, context / "claude")
        (context / "Containerfile").write_text(_BASE_FILE)
        must(podman(*build, "--tag", base, context))

    containers.fetch_dependencies(wheels := CACHE / "context")
    if not (wheels / "builder").exists():
        must(uv("tool", "run", "pip", "download", "--dest", wheels / "builder", "hatchling"))
    arguments = {
        "BASE": base,
        "HARNESS": "",
        "PIP_OPTIONS": "--no-index -f /wheels/dependencies -f /wheels/builder",
    }
    build += [f"--build-arg={name}={value}" for name, value in arguments.items()]
    must(podman(*build, f"--volume={wheels}:/wheels:ro", "--file", _FILE, "--tag", IMAGE, ROOT))

    for older in CACHE.glob("worker-*"):
        older.unlink()
    file.with_suffix(".source").write_text(_source_digest())
    (draft := CACHE / "worker.draft").unlink(missing_ok=True)
    must(podman("save", "--quiet", "--output", draft, IMAGE))
    draft.rename(file)
