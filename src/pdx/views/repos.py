"""Repos and their landing settings, for people and their scripts."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

from pdx.config.edits import supervisor_file
from pdx.config.load import Config
from pdx.config.sections.landing import Landing, RepoSettings, real
from pdx.store.reports import listings
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.workspace import known_repos
from pdx.workspace.proposal import lines
from pdx.workspace.settings import settings_for

if TYPE_CHECKING:
    from pdx.workspace.proposal.proposing import Proposal
    from pdx.workspace.proposal.proving import Proof


_LOCAL_ONLY = (
    "It is local only: its work waits for a harness with `local = true` in agents.toml, and its "
    "text is withheld from every other."
)


class Repo(TypedDict):
    path: str
    # Whether it has an entry of its own in supervisor.toml.
    added: bool
    missing: bool
    checked: bool
    setup: list[str]
    check: list[str]
    copy_files: list[str]
    mode: str
    push: bool
    remote: str
    method: str
    mend: int
    parallel: int
    hold: bool
    # Only where they are on.
    verify: NotRequired[bool]
    local_only: NotRequired[bool]


class Proved(TypedDict):
    passed: bool
    summary: str
    outside: list[str]
    confined: bool


class Sandboxed(TypedDict):
    # For the whole box, once the proposal is saved.
    enabled: bool
    note: str


class ProposedRepo(Repo):
    trunk: str
    commit: str
    tools: list[str]
    # What saving writes, and the keys that it leaves as the person set them.
    toml: str
    kept: list[str]
    notes: list[str]
    sandbox: Sandboxed
    proof: Proved | None
    saved: bool


def listing(tx: Tx, config: Config) -> list[Repo]:
    """Each entry of supervisor.toml, and each repo that work was queued in."""
    entries = {real(spelling) for spelling in config.section(Landing).repos}
    repos = entries.union(known_repos.among(config, map(Path, listings.repos(tx, archived=False))))
    return [_repo(path, settings_for(config, path), path in entries) for path in sorted(repos)]


def proposed(
    config: Config, proposal: "Proposal", proof: "Proof | None", saved: bool
) -> ProposedRepo:
    added = saved or proposal.table[-1] in config.section(Landing).repos
    return {
        **_repo(proposal.repo, proposal.settings, added),
        "trunk": proposal.trunk,
        "commit": proposal.commit,
        "tools": list(proposal.detected.tools),
        "toml": proposal.toml,
        "kept": list(proposal.kept),
        "notes": [*proposal.notes, *(proof.notes if proof else ())],
        "sandbox": {"enabled": proposal.sandbox.on, "note": proposal.sandbox.note},
        "proof": _proved(proof) if proof else None,
        "saved": saved,
    }


def _proved(proof: "Proof") -> Proved:
    verdict = proof.verdict
    return {
        "passed": verdict.passed,
        "summary": verdict.summary,
        "outside": [*verdict.outside],
        "confined": proof.proposal.sandbox.on,
    }


def _repo(path: Path, settings: RepoSettings, added: bool) -> Repo:
    repo: Repo = {
        "path": str(path),
        "added": added,
        "missing": not path.is_dir(),
        "checked": bool(settings.check),
        "setup": list(settings.setup),
        "check": list(settings.check),
        "copy_files": list(settings.copy_files),
        "mode": settings.mode,
        "push": settings.push,
        "remote": settings.remote,
        "method": settings.method,
        "mend": settings.mend,
        "parallel": settings.parallel,
        "hold": settings.hold,
    }
    if settings.verify:
        repo["verify"] = True
    if settings.local_only:
        repo["local_only"] = True
    return repo


def row(repo: Repo) -> list[str]:
    pushed = f"push to {repo['remote']}" if repo["push"] else "local"
    lands = "pull request" if repo["mode"] == "pr" else f"{repo['method']}, {pushed}"
    lands += ", verified" if repo.get("verify") else ""
    lands += ", held" if repo["hold"] else ""
    path = repo["path"] + (" (missing)" if repo["missing"] else "")
    path += " (local only)" if repo.get("local_only") else ""
    return [path, lands, str(repo["mend"]), lines.line(repo["check"]) or "unchecked"]


def describe(paths: Paths, proposal: "Proposal") -> str:
    """Exactly what would be written, then what that means."""
    parts = []
    if entry := proposal.toml.rstrip():
        parts.append(f"To write in {supervisor_file(paths)}:\n\n{entry}")
    if proposal.kept:
        values = proposal.settings.model_dump(include=set(proposal.kept))
        kept = (f"{key} = {json.dumps(values[key], ensure_ascii=False)}" for key in proposal.kept)
        parts.append("Already set, and kept:\n\n" + "\n".join(kept))
    private = _LOCAL_ONLY if proposal.settings.local_only else ""
    meanings = (*_meaning(proposal), private, *proposal.notes, proposal.sandbox.note)
    return "\n\n".join([*parts, "\n".join(f"- {each}" for each in meanings if each)])


def _meaning(proposal: "Proposal") -> list[str]:
    settings, trunk = proposal.settings, proposal.trunk
    work = "Work that passes the check" if settings.check else "Work"
    if settings.mode == "pr":
        said = [f"{work} is PUSHED to {settings.head_remote} on a branch, with a pull request."]
        if settings.wait_for_merge:
            said.append("Work that is queued after it starts once that is merged.")
        if settings.auto_merge:
            said.append("The box MERGES it, as soon as the forge's rules allow that.")
    elif settings.push:
        unasked = "" if settings.hold else ", with nobody asked"
        said = [f"{work} is PUSHED to {trunk}{unasked}. --no-push keeps it local."]
    else:
        said = [f"{work} lands on your {trunk}. Nothing is pushed."]
    if label := settings.issue_label:
        said.append(f"An issue becomes a task when someone who may write labels it {label}.")
    if settings.verify:
        said.append("Doubt reads each change before it lands.")
    if settings.hold:
        said.append("Each change first waits for you to read it and run `pdx land`.")
    if not settings.check:
        said.append("There is no check, so every landing is unchecked.")
    if settings.method == "squash" and settings.mode == "merge":
        said.append("Each task lands as one commit, which keeps the history linear.")
    if settings.copy_files:
        said.append(f"Agents get your {', '.join(settings.copy_files)}, with any secrets there.")
    if settings.mend:
        times = "once" if settings.mend == 1 else f"up to {settings.mend} times"
        said.append(f"A conflict or a failed check goes back to War {times}, before any alert.")
    return said
