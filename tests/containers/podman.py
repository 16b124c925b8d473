"""Builds the integration image and runs in it. All state is under .tools/containers."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".tools" / "containers"
BASE, IMAGE = "localhost/pdx-base", "localhost/pdx-integration"
# What the image has. Wheels are fetched for it, whatever Python runs the tests.
SUITE, PYTHON = "bookworm", "3.11"
RUN_SECONDS = 600
_BUILD_SECONDS = 900
_CAPS = ["--network=none", "--memory=1g", "--pids-limit=512", f"--timeout={RUN_SECONDS}"]
# Podman's own default limits are more than some machines allow.
_CONFIG = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
events_logger = "none"
lock_type = "file"
"""


class Refused(Exception):
    """This machine cannot run containers."""


@contextmanager
def ready():
    """A Podman with the image built from this checkout."""
    with based() as podman:
        podman.build()
        yield podman


@contextmanager
def based():
    """A Podman with the base image. One user at a time."""
    for program in ("podman", "runc", "mmdebstrap"):
        if not shutil.which(program):
            raise Refused(f"{program} is not installed.")
    CACHE.mkdir(parents=True, exist_ok=True)
    # Podman wants a short path for its sockets.
    with (CACHE / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        podman = Podman(Path(scratch))
        podman.prepare_base()
        yield podman


class Podman:
    def __init__(self, scratch):
        (scratch / "containers.conf").write_text(_CONFIG)
        self.scratch = scratch
        self.env = {**os.environ, "CONTAINERS_CONF": str(scratch / "containers.conf")}
        self.argv = ["podman", "--runtime=runc", f"--root={CACHE / 'storage'}"]
        self.argv += [f"--runroot={scratch / 'run'}", f"--tmpdir={scratch / 'tmp'}"]
        # It records those two paths, which are new each time. The images are kept apart from it.
        shutil.rmtree(CACHE / "storage" / "libpod", ignore_errors=True)

    def __call__(self, *args, timeout=_BUILD_SECONDS):
        return _run(*self.argv, *args, env=self.env, timeout=timeout)

    def prepare_base(self):
        _or_refused(self("info"))
        if self("image", "exists", BASE).returncode:
            archive = self.scratch / "base.tar"
            packages = "--include=python3-venv,tmux,git"
            _or_refused(_run("mmdebstrap", "--variant=essential", packages, SUITE, archive))
            _or_refused(self("import", archive, BASE))
        _or_refused(self.run(BASE, "true"))

    def build(self):
        context = CACHE / "context"
        fetch_dependencies(context)
        shutil.rmtree(context / "product", ignore_errors=True)
        must(uv("build", "--wheel", "--out-dir", context / "product"))
        file = ROOT / "containers" / "Containerfile.integration"
        flags = ["--network=none", "--pull=never", "--layers", f"--build-arg=BASE={BASE}"]
        must(self("build", *flags, "--file", file, "--tag", IMAGE, context))
        must(self("image", "prune", "--force"))

    def run(self, image, *command, flags=()):
        name = f"pdx-{uuid.uuid4().hex[:12]}"
        try:
            args = ["run", "--rm", "--pull=never", f"--name={name}", *_CAPS, *flags]
            return self(*args, image, *command, timeout=RUN_SECONDS + 30)
        finally:
            self("rm", "--force", "--ignore", "--time=0", name)


def fetch_dependencies(context):
    exported = uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes")
    tools = uv("export", "--frozen", "--only-dev", "--no-hashes")
    lines = must(exported).splitlines()
    lines += [x for x in must(tools).splitlines() if x.startswith(("pytest==", "pytest-timeout=="))]
    wanted = "".join(f"{line}\n" for line in lines if "==" in line)
    fetched, wheels = context / "requirements.txt", context / "dependencies"
    if fetched.exists() and fetched.read_text() == wanted:
        return
    shutil.rmtree(context, ignore_errors=True)
    wheels.mkdir(parents=True)
    draft = context / "wanted.txt"
    draft.write_text(wanted)
    flags = ["--only-binary=:all:", f"--python-version={PYTHON}", "--dest", wheels, "-r", draft]
    must(uv("tool", "run", "pip", "download", *flags))
    draft.rename(fetched)


def uv(*args):
    return _run(ROOT / "scripts" / "uv", "--quiet", *args)


def _run(*argv, env=None, timeout=_BUILD_SECONDS):
    return subprocess.run(
        [str(word) for word in argv],
        cwd=ROOT,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )


def must(done):
    assert done.returncode == 0, f"{' '.join(done.args)}\n{done.stdout}{done.stderr}"
    return done.stdout


def _or_refused(done):
    if done.returncode:
        raise Refused(f"{done.args[0]} failed: {done.stderr.strip()[-500:]}")
