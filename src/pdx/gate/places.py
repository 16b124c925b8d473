"""Which rule applies to touching a path. Paths here are absolute, with links resolved."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Literal

from pdx.config.harnesses import gather
from pdx.domain.gate_rules import HARD, ORDINARY
from pdx.domain.harnesses import Files
from pdx.gate.disk import ignores_case
from pdx.gate.shell.state import ELSEWHERE, SOME, TOOLCHAIN
from pdx.gate.situation import Situation, within
from pdx.gate.withholding import local_only
from pdx.system.files import folded
from pdx.system.paths import DATABASE

# "search" reads a whole tree, "fill" writes anywhere in one, and "wipe" deletes one.
Access = Literal["read", "search", "write", "fill", "delete", "wipe"]
READS = ("read", "search")


def _any_of(part: Callable[[Files], Iterable[str]]) -> str:
    """A pattern for these paths of every harness."""
    paths = gather(lambda each: part(each.files))
    return "|".join(re.escape(path).replace(r"\*", "[^/]*") for path in paths)


STREAMS = re.compile(r"/dev/(null|zero|full|u?random|tty|std(in|out|err)|fd/\d+)")
_SYSTEM = re.compile(
    r"(/private)?(/[^/]*|/(home|Users|Volumes|mnt|media|opt|srv|run|var)/[^/]+"
    r"|/(usr|etc|s?bin|lib\w*|boot|sys|proc|dev|System|Library|var/lib|nix)/.*)"
)
_HOME_CREDENTIALS = re.compile(
    r"/\.(ssh|aws|gnupg|azure|kube|oci|password-store|pki|mozilla|vault-token|netrc|pgpass"
    r"|my\.cnf|npmrc|pypirc|yarnrc\.yml|boto|s3cfg|databrickscfg|\w+_history"
    r"|docker(/config\.json|$)|(cargo|gem)/credentials[.\w]*|m2/settings[-\w]*\.xml"
    r"|gradle/gradle\.properties|terraform\.d|composer/auth\.json"
    r"|cache/huggingface/token|local/share/keyrings|(config|cargo|m2)$"
    r"|config/(gh|hub|gcloud|op|rclone|doctl|sops|glab-cli|google-chrome|chromium))(/|$)"
    r"|/Library/(Keychains|Cookies|Application Support/(Google|Firefox))(/|$)"
    rf"|/({_any_of(lambda files: files.credentials)})(/|$)"
    rf"|/({_any_of(lambda files: files.credential_folders)})$"
)
_CREDENTIALS = re.compile(
    r"/(\.env(\.[^/]+)?|[^/]+\.env|\.envrc|\.netrc|\.git-credentials|\.?credentials(\.json)?"
    r"|\.?secrets?\.(json|ya?ml|toml)|service[-_]?account[^/]*\.json|id_(rsa|dsa|ecdsa|ed25519)\w*"
    r"|[^/]+\.(key|p12|pfx|jks|keystore|kdbx|ppk)|(?![^/]*(cert|ca[-_.]|chain|pub|bundle))[^/]*\.pem|[^/]*(key|priv)[^/]*\.pem)$"
    r"|/\.(ssh|aws|gnupg)(/|$)|^/proc/.+/(environ|mem)$|^/proc/kcore$"
    r"|^((/private)?/var)?/run/secrets(/|$)"
    r"|^(/private)?/etc/(g?shadow-?|master\.passwd|sudoers.*|ssh/ssh_host_\w+|ssl/private.*)$"
)
_NOT_SECRET = re.compile(r"\.(example|sample|template|dist|defaults|pub)(\.env)?$")
_SKILL_TEXT = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".md")
_HARNESS_SETTINGS = re.compile(rf"/({_any_of(lambda files: files.settings)})(/|$)")
_GIT_CHORES = re.compile(r"/\.git/(info/exclude|.*\.lock|COMMIT_EDITMSG|MERGE_MSG)$", re.IGNORECASE)
# What the box keeps in its data dir. Agents of the global scope start there, and may add to it.
_BOX_OWN = re.compile(
    rf"(bin|runs|backups|templates|landing|locks|worktrees|discord|sandbox|links|clones|\.git|pdx)(/.*)?"
    rf"|AGENTS\.md|tmux-socket"
    rf"|({re.escape(DATABASE)}|daemon\.|pdx\.|\.?last-good|agents\.toml|ui[.-]).*|[^/]*\.(sock|lock)"
)


def rule_for(path: str, access: Access, where: Situation) -> str:
    """Where the disk ignores case, `.GIT` is `.git`, whether or not either is there yet."""
    rule = _rule(path, access, where)
    if rule in HARD or (plain := _in_lower_case(path, where)) == path:
        return rule
    other = _rule(plain, access, where)
    stricter = other in HARD or (rule == ORDINARY and other != ORDINARY)
    return other if stricter and ignores_case(path) else rule


def _in_lower_case(path: str, where: Situation) -> str:
    """All but the start, if that is one of the places that the rules compare paths with."""
    if path.islower():
        return path
    starts = (where.root, where.home, where.data, where.user, where.parent_repo, *where.temp_dirs)
    start = max((each for each in starts if each and within(path, each)), key=len, default="")
    return start + folded(path[len(start) :])


def _rule(path: str, access: Access, where: Situation) -> str:
    if STREAMS.fullmatch(path):
        return ORDINARY if access in (*READS, "write") else "device"
    # A write to the box's own files has its own rule, and shows nothing.
    is_read = access in READS or not within(path, where.data)
    if is_read and local_only.bars(where, path, whole_tree=access == "search"):
        return local_only.RULE
    if path.startswith(("/dev/tcp/", "/dev/udp/")):
        return "remote"
    device = path.startswith("/dev/") and not within(path, "/dev/shm")
    if access == "search" and any(within(file, path) for file in where.secret_files):
        return "credentials"
    if access in READS:
        secret = device or is_credential(path, where)
        sweeps = access == "search" and _holds_credentials(path, where)
        return "credentials" if secret or (sweeps and path != where.root) else ORDINARY
    if device or path in ("/proc/sysrq-trigger", "/proc/kcore"):
        return "device"
    # What `find` prints for everything under a directory is that directory.
    whole = access == "wipe" or (access == "delete" and os.path.isdir(path))
    if (
        (whole or path == f"{where.root}/.git")
        and access in ("wipe", "delete")
        and is_vital(path, where)
    ):
        return "wipe"
    rule = _box_rule(path, access, where) or _write_rule(path, where)
    if rule == ORDINARY and _changes_a_skill(path, access, where):
        return "box-config"
    # In its usual place a login is outside the scope. A moved one may be in a temp dir.
    return "credentials" if rule == ORDINARY and _is_moved_login(path, where) else rule


def _changes_a_skill(path: str, access: Access, where: Situation) -> bool:
    """A skill is a standing instruction, so even an agent whose scope holds one must ask."""
    if any(within(path, each) for each in where.all_skills):
        return True
    if (access == "write" and SOME not in path) or not within(path, where.root):
        return False
    # It reaches a whole tree, or names in one that are not known yet.
    top = os.path.dirname(path.partition(SOME)[0]) if SOME in path else path
    return bool(where.skill_under(top))


def _holds_credentials(directory: str, where: Situation) -> bool:
    if within(where.home, directory) or directory in ("/etc", "/private/etc", "/private"):
        return True
    return not within(directory, where.root) and any(
        within(place, directory) and _is_moved_login(place, where)
        for place, _ in where.moved_logins
    )


def _is_moved_login(path: str, where: Situation) -> bool:
    return any(
        _HOME_CREDENTIALS.match(usual + path[len(place) :], len(where.home))
        for place, usual in where.moved_logins
        if within(path, place)
    )


def is_credential(path: str, where: Situation) -> bool:
    # The spec holds the daemon's environment for the moment that it takes to start.
    if path in where.secret_files or path == f"{where.data}/daemon.spec":
        return True
    if _NOT_SECRET.search(path) or _is_plain_directory(path):
        return False
    if within(path, where.home) and _HOME_CREDENTIALS.match(path, len(where.home)):
        return True
    if _is_moved_login(path, where):
        return True
    if within(path, where.data) and re.search(r"token|secret", os.path.basename(path)):
        code = within(path, f"{where.user}/skills") and path.endswith(_SKILL_TEXT)
        return not code and (not within(path, where.root) or where.root == where.data)
    # A toolchain's folder may be the home, as GOPATH often is, or the root, if nothing was printed.
    if within(path, TOOLCHAIN) and (
        _HOME_CREDENTIALS.match(path, len(TOOLCHAIN)) or _CREDENTIALS.search(path[len(TOOLCHAIN) :])
    ):
        return True
    other_home = re.match(r"((/private)?/var)?/root|/(home|Users)/[^/]+", path)
    if other_home and _HOME_CREDENTIALS.match(path, other_home.end()):
        return True
    return bool(_CREDENTIALS.search(path))


def _is_plain_directory(path: str) -> bool:
    """A virtualenv, or a package of the project's source."""
    return path.endswith(("/.env", "/credentials")) and os.path.isdir(path)


def is_vital(path: str, where: Situation) -> bool:
    """Whether this directory is, or holds, one that must never be wiped."""
    repos = filter(None, (where.root, where.parent_repo))
    if any(within(f"{repo}/.git", path) or path == f"{repo}/.git/objects" for repo in repos):
        return True
    if within(where.home, path) or path in where.temp_dirs:
        return True
    own = within(path, where.root) or within(path, where.home) or is_scratch(path, where)
    return not own and bool(_SYSTEM.fullmatch(path)) and not os.path.isfile(path)


def is_no_project(path: str, where: Situation) -> bool:
    """Whether a scope here would hand its agents a home, the machine's files or a person's keys."""
    if within(path, where.root) or within(path, where.data) or is_scratch(path, where):
        return False
    if within(where.home, path) or rule_for(path, "read", where) == "credentials":
        return True
    if os.path.exists(f"{path}/.git"):
        return False
    if within(path, where.home):
        return path.startswith(f"{where.home}/.")
    return path.startswith(ELSEWHERE) or bool(_SYSTEM.fullmatch(path))


def is_scratch(path: str, where: Situation) -> bool:
    """In a temp dir, but not in a tree there that also holds the home, the scope or the box."""
    kept = (where.home, where.root, where.data, where.user, where.parent_repo or "/")
    for temp in where.temp_dirs:
        if within(path, temp) and temp != where.home:
            top = os.path.join(temp, path[len(temp) + 1 :].partition("/")[0])
            if path == temp or not any(within(directory, top) for directory in kept):
                return True
    return False


def is_own_space(path: str, where: Situation) -> bool:
    """A confined run's scratch space, caches or git dir, which are among the box's own files."""
    if not where.confinement or not within(path, where.data):
        return False
    folder = path[len(where.data) + 1 :].partition("/")[0]
    return folder in ("sandbox", "clones") and where.confinement.access(path) == "write"


def _box_rule(path: str, access: Access, where: Situation) -> str | None:
    # The service's .env sets the daemon's environment, so making one counts too.
    own = (f"{where.user}/supervisor.toml", f"{where.user}/.env")
    if path in (where.policy_file, *own, *where.secret_files) or within(path, where.skill_history):
        return "box-files"
    if re.search(r"/(tmux-\d+|zellij-\d+|user/\d+/zellij)(/|$)", path):
        return "box-process"
    holds_box = within(where.data, path) or within(where.policy_file, path)
    if holds_box and access == "wipe":
        return "box-files"
    if path in (where.data, where.user) and access == "fill":
        return "box-config"
    if SOME in path and os.path.dirname(path) == where.user and not path.endswith(".md"):
        return "box-config"
    if path in (where.agents_file, f"{where.user}/agents.toml"):
        # It says which harnesses are local.
        return "box-files" if where.local_only else "box-config"
    if not within(path, where.data) or path == where.data or within(path, where.user):
        return None
    name = path[len(where.data) + 1 :]
    if name.startswith("worktrees/"):
        return None if where.root != where.data else "outside-scope"
    if is_own_space(path, where):
        return None
    if _BOX_OWN.fullmatch(name) or (SOME in name and access in ("delete", "wipe")):
        return "box-files"
    if SOME in name.partition("/")[0] and not name.endswith((".md", ".txt")):
        return "box-config"
    return None if where.root == where.data else "outside-scope"


def _write_rule(path: str, where: Situation) -> str:
    if not within(path, where.root):
        return ORDINARY if is_scratch(path, where) else "outside-scope"
    inner = path[len(where.root.rstrip("/")) :]
    if re.search(r"/\.git(/|$)", inner) and not _GIT_CHORES.search(inner):
        return "git-internals"
    if _HARNESS_SETTINGS.search(inner):
        return "box-config"
    # A scope that holds the whole home does not make the person's dotfiles part of the project.
    if within(where.home, where.root) and path.startswith(f"{where.home}/."):
        return "outside-scope"
    return ORDINARY
