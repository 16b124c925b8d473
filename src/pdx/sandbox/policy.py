"""What a confined program gets: its work, the system, the toolchains and what config adds."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pdx.config import logins
from pdx.config.harnesses import gather
from pdx.config.sections.sandbox import Sandbox
from pdx.sandbox import toolchains, variables
from pdx.sandbox.confinement import Confinement
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.config.load import Config

# The home is out of reach anyway. These stay so when config or a repo shows a folder above them.
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .oci .docker .password-store .pki .mozilla .vault-token .netrc
    .git-credentials .pgpass .my.cnf .npmrc .pypirc .yarnrc.yml .boto .s3cfg .databrickscfg
    .bash_history .zsh_history .cargo/credentials .cargo/credentials.toml .gem/credentials
    .m2/settings.xml .gradle/gradle.properties .terraform.d .composer/auth.json
    .cache/huggingface/token .local/share/keyrings .config/gh .config/hub .config/gcloud .config/op
    .config/rclone .config/doctl .config/sops .config/glab-cli .config/git/credentials
    .config/google-chrome .config/chromium Library/Keychains Library/Cookies
"""
_OF_THE_SYSTEM = """
    /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/master.passwd /etc/sudoers
    /etc/sudoers.d /etc/ssh /etc/ssl/private /etc/krb5.keytab /etc/NetworkManager /etc/wireguard
    /etc/letsencrypt /etc/kubernetes /Library/Keychains /opt/homebrew/var /usr/local/var
    /run/user /run/secrets /run/docker.sock /run/dbus /run/podman
"""
_SOCKETS = ("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "DOCKER_HOST", "TMUX", "ZELLIJ_SOCKET_DIR")


def build(
    config: "Config",
    env: Mapping[str, str],
    *,
    cwd: Path,
    scratch: Path,
    cache: Path,
    edits: bool = True,
    settings: Sandbox | None = None,
) -> Confinement:
    """Changes nothing. `settings` stand in for the config's, to prove them before saving them."""
    paths, settings = config.paths, settings or config.section(Sandbox)
    home = Path(env.get("HOME") or os.path.expanduser("~"))
    read, write, hide = (
        [place(each, home) for each in listed]
        for listed in (settings.read, settings.write, settings.hide)
    )
    # A run of the global scope starts in the data dir, and finds it empty.
    work = [] if cwd == paths.data else [cwd]
    tools = toolchains.find(env, home, paths.data)
    # Only by naming a secret's own place does config show it.
    secret = {*_credentials(env, home), *toolchains.private_parts(tools)} - {*read, *write}
    return Confinement(
        cwd=cwd,
        home=home,
        files=paths.sandbox,
        read=(*toolchains.system(), *tools, *toolchains.mirror_settings(home), *read, *work),
        write=(*write, scratch, cache, *(work if edits else ())),
        hide=(paths.data, paths.user, *_sockets(env, paths), *sorted(secret), *hide),
        variables=settings.variables,
        env={"TMPDIR": str(scratch), **variables.of_cache(cache, env, home)},
        network=settings.network,
        hosts=settings.hosts,
    )


def place(spelling: str, home: Path) -> Path:
    """What an entry of `read`, `write` or `hide` names."""
    return Path(f"{home}{spelling[1:]}" if spelling.startswith("~/") else spelling)


def cache_dir(paths: Paths, repo: Path | None, user: Literal["runs", "checks"]) -> Path:
    """A run could put anything in a cache, so checks and other repos have their own."""
    if repo and repo.is_relative_to(copies := paths.data / "repos"):
        # On a far side, each run has a copy of the repo, in one folder with the others.
        repo = Path(copies, *repo.relative_to(copies).parts[:1])
    name = hashlib.sha256(os.fsencode(os.path.realpath(repo))).hexdigest()[:12] if repo else "none"
    return paths.sandbox / "caches" / f"{name}-{user}"


def scratch_dir(paths: Paths, run_id: str) -> Path:
    return paths.sandbox / "runs" / run_id


def _credentials(env: Mapping[str, str], home: Path) -> Iterator[Path]:
    of_harnesses = gather(lambda each: (*each.files.credentials, *each.files.credential_folders))
    yield from (path for name in of_harnesses if "*" in name for path in home.glob(name))
    names = [name.replace("*", "") for name in (*_CREDENTIALS.split(), *of_harnesses)]
    yield from (home / name for name in names)
    yield from map(Path, _OF_THE_SYSTEM.split())
    for place, usual in logins.moved(env, str(home), str(home)):
        for name in names:
            if f"{home}/{name}/".startswith(f"{usual}/"):
                yield Path(place + f"{home}/{name}"[len(usual) :])
            elif usual.startswith(f"{home}/{name}/"):
                yield Path(place)


def _sockets(env: Mapping[str, str], paths: Paths) -> list[Path]:
    """Whoever reaches one of these acts as the person. A read-only mount would not stop that."""
    named = [env.get(name, "").removeprefix("unix://").split(",")[0] for name in _SOCKETS]
    named += [f"{env.get('TMUX_TMPDIR') or '/tmp'}/tmux-{os.getuid()}"]
    named += [f"{env.get('TMPDIR') or '/tmp'}/zellij-{os.getuid()}"]
    with suppress(OSError):
        named.append(os.fsdecode((paths.data / "tmux-socket").read_bytes()).strip())
    return [Path(each) for each in named if os.path.isabs(each)]
