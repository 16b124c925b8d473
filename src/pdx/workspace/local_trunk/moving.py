"""Fast-forwarding the local trunk, and the checkout that is on it, wholly or not at all.

`git merge` moves whichever branch HEAD names by the time that it ends. So this takes git's own
index lock, writes the files, and then moves the trunk's ref by name. A journal says how far it
got, and whoever finds one that a kill left behind puts the checkout right.
"""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pdx.config import sandboxing
from pdx.domain.errors import PdxError
from pdx.system import commands
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import locked
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for
from pdx.workspace import git, locks, trunk
from pdx.workspace.landing_errors import MustWait
from pdx.workspace.local_trunk import index, obstacles
from pdx.workspace.local_trunk.obstacles import Checkout

# Most git commands are over in less, and are not worth telling anyone of.
_PATIENCE_SECONDS = 1.0
_SWITCH_SECONDS = 10.0
_OUR_LOCK = b"Pandora's Box is moving the trunk.\n"
_DRAFT = "index.pdx"


@dataclass(frozen=True)
class _Journal:
    repo: str
    name: str
    base: str
    new: str
    git_dirs: list[str]
    # The checkout whose files may be partly written.
    writing: str | None = None


def advance(repo: Path, name: str, base: str, merged: str, paths: Paths | None = None) -> bool:
    """Move the trunk from `base` to `merged`. False if it is no longer at `base`.

    Raises `MustWait`, with nothing changed, while the person's work is in the way.
    """
    paths = paths or Paths.from_env(os.environ)
    # In a thread, so that a request to stop waits rather than killing git in their checkout.
    with ThreadPoolExecutor(1) as pool:
        moved, checkout = pool.submit(_advance, paths, repo, name, base, merged).result()
    if checkout and git.commit_of(checkout, "HEAD") == merged:
        _run_post_merge(paths, checkout, base)
    return moved


def obstacle(
    paths: Paths, repo: Path, name: str, move: tuple[str, str] | None = None
) -> MustWait | None:
    """What would stop this move of trunk now, or any move. It only looks."""
    try:
        places = _await_idle(paths, repo, name)
        for checkout in places if move else ():
            if move and checkout.is_on_trunk:
                draft = checkout.git_dir / f"{_DRAFT}-{os.getpid()}"
                try:
                    obstacles.require_clear(checkout, name, *move, draft)
                finally:
                    index.discard(draft)
    except MustWait as found:
        return found
    return None


def recover(paths: Paths) -> None:
    """Settle each move that was cut short, once any that is under way has ended."""
    for file in _journals(paths).glob("*.json"):
        with locked(file.with_suffix(".lock")), suppress(PdxError, OSError):
            _settle(file)


def _advance(paths: Paths, repo: Path, name: str, base: str, new: str) -> tuple[bool, Path | None]:
    # Ending a run signals all of its processes. git inherits this thread's mask, and so finishes.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    file = private_dir(_journals(paths)) / f"{locks.key(git.main_checkout(repo))}.json"
    with locked(file.with_suffix(".lock")):
        _settle(file)
        if trunk.tip(repo, name) != base:
            return False, None
        places = _await_idle(paths, repo, name)
        journal = _Journal(str(repo), name, base, new, [str(each.git_dir) for each in places])
        checkout = next((each for each in places if each.is_on_trunk), None)
        try:
            write_atomic(file, json.dumps(asdict(journal)))
            for each in places:
                _take_lock(each, name)
            # A command that began before the lock was taken may have let go of it, yet not be over.
            obstacles.require_idle(name, places, locked=True)
            if obstacles.concerned(paths, repo, name) != places or trunk.tip(repo, name) != base:
                return False, None
            if checkout:
                _write_files(file, journal, checkout)
            moved = _move_ref(repo, name, base, new)
            return moved, checkout.path if moved and checkout else None
        finally:
            _settle(file)


def _await_idle(paths: Paths, repo: Path, name: str) -> list[Checkout]:
    places: list[Checkout] = []
    found: list[MustWait] = []

    def is_idle() -> bool:
        places[:] = obstacles.concerned(paths, repo, name)
        try:
            obstacles.require_idle(name, places)
        except MustWait as busy:
            found.append(busy)
            return False
        return True

    if not wait_for(is_idle, _PATIENCE_SECONDS, 0.25):
        raise found[-1]
    return places


def _take_lock(checkout: Checkout, name: str) -> None:
    try:
        with checkout.lock.open("xb") as lock:
            lock.write(_OUR_LOCK)
    except FileExistsError:
        # Off trunk it only keeps a switch from starting, and its owner does that as well.
        if checkout.is_on_trunk:
            raise obstacles.locked_out(name, checkout.lock) from None


def _write_files(file: Path, journal: _Journal, checkout: Checkout) -> None:
    draft, move = checkout.git_dir / _DRAFT, (journal.base, journal.new)
    obstacles.require_clear(checkout, journal.name, *move, draft)
    write_atomic(file, json.dumps(asdict(replace(journal, writing=str(checkout.path)))))
    if (done := index.attempt(checkout.path, draft, *index.UPDATE, *move)).status != 0:
        raise MustWait(
            "passing",
            f"git cannot write the new files in {checkout.path}",
            f"It said:\n\n{done.stderr.strip()[-2000:]}\n\nThe checkout is as it was.",
        )


def _move_ref(repo: Path, name: str, base: str, new: str) -> bool:
    ref = f"refs/heads/{name}"
    # A clone that has no local trunk yet stands at the remote's.
    old = base if git.commit_of(repo, ref) else ""
    done = git.attempt(repo, "update-ref", "-m", "pdx: fast-forward", ref, new, old)
    if done.status != 0 and trunk.tip(repo, name) == base:
        said = f"It said:\n\n{done.stderr.strip()[-2000:]}"
        raise MustWait("passing", f"git will not move {name} in {repo}", said)
    return done.status == 0


def _settle(file: Path) -> None:
    """HEAD decides: if it has moved the new index goes in, and if not the old files go back."""
    if not file.exists():
        return
    journal = _Journal(**json.loads(file.read_bytes()))
    for git_dir in map(Path, journal.git_dirs):
        lock, draft = git_dir / "index.lock", git_dir / _DRAFT
        # Whoever removed our lock has taken the checkout over.
        if _is_ours(lock):
            if journal.writing:
                _settle_files(journal, Path(journal.writing), git_dir, draft)
                write_atomic(file, json.dumps(asdict(replace(journal, writing=None))))
            index.discard(draft)
            lock.unlink()
    file.unlink()


def _settle_files(journal: _Journal, checkout: Path, git_dir: Path, draft: Path) -> None:
    # `git switch -c` takes no lock on the index. One that read the old trunk ends on the old files.
    wait_for(lambda: not obstacles.is_switching(checkout), _SWITCH_SECONDS)
    if git.commit_of(checkout, "HEAD") != journal.new:
        index.put_back(checkout, git_dir, draft, journal.base, journal.new)
    elif draft.exists():
        draft.replace(git_dir / "index")


def _is_ours(lock: Path) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError), lock.open("rb") as taken:
        return taken.read(len(_OUR_LOCK)) == _OUR_LOCK
    return False


def _run_post_merge(paths: Paths, checkout: Path, base: str) -> None:
    """As after a pull, since this git hook often installs what the new files need."""
    if hook := git.hook(checkout, "post-merge"):
        git.attempt(checkout, "update-ref", "ORIG_HEAD", base)
        if config := sandboxing.in_force(paths):
            from pdx.workspace.confined import stand_ins

            stand_ins.announce(config, checkout, hook.name, "0")
            return
        with suppress(PdxError):
            argv = ["sh", "-c", '"$0" 0', str(hook)]
            commands.run(argv, timeout=git.SLOW, cwd=checkout, env=git.environment())


def _journals(paths: Paths) -> Path:
    return paths.data / "landing" / "moves"
