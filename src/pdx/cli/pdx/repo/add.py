from typing import Annotated, Literal

from typer import Argument, Option

from pdx.cli.shared import output
from pdx.domain.errors import Invalid
from pdx.system.files import absolute


def command(
    directory: Annotated[str, Argument(metavar="DIR", help="The repo, or any folder in it.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Save without asking.")] = False,
    check: Annotated[
        str | None, Option(metavar="COMMAND", help="What must pass before work lands.")
    ] = None,
    no_check: Annotated[bool, Option("--no-check", help="Land work unchecked.")] = False,
    setup: Annotated[
        str | None, Option(metavar="COMMAND", help="What makes a new checkout ready.")
    ] = None,
    no_setup: Annotated[bool, Option("--no-setup", help="Run no set-up.")] = False,
    copy: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="An ignored file to copy into each checkout. Repeatable."),
    ] = None,
    no_copy: Annotated[bool, Option("--no-copy", help="Copy no files.")] = False,
    mode: Annotated[
        Literal["merge", "pr"] | None, Option(help="Move the trunk, or open a pull request.")
    ] = None,
    push: Annotated[
        bool | None, Option("--push/--no-push", help="Land on the remote's trunk, or on yours.")
    ] = None,
    method: Annotated[
        Literal["merge", "squash", "rebase"] | None, Option(help="How work joins the trunk.")
    ] = None,
    mend: Annotated[
        int | None, Option(min=0, metavar="N", help="Rounds in which a failure goes back to War.")
    ] = None,
    parallel: Annotated[int | None, Option(min=1, metavar="N", help="Checks at once.")] = None,
    trunk: Annotated[str | None, Option(metavar="BRANCH", help="The branch to land on.")] = None,
    remote: Annotated[str | None, Option(metavar="NAME", help="The remote to land on.")] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Detect set-up, check and files again, though they are set.")
    ] = False,
    as_json: output.Json = False,
    hold: Annotated[
        bool | None, Option("--hold/--no-hold", help="Have checked work wait for `pdx land`.")
    ] = None,
    forge: Annotated[
        Literal["github", "gitea"] | None, Option(help="The kind of forge, if it is not found.")
    ] = None,
    token_file: Annotated[
        str | None, Option(metavar="FILE", help="The file that holds your token for its Gitea.")
    ] = None,
    push_remote: Annotated[
        str | None, Option(metavar="NAME", help="The remote of your fork, for pull requests.")
    ] = None,
    draft: Annotated[
        bool | None, Option("--draft/--no-draft", help="Open pull requests as drafts.")
    ] = None,
    wait_for_merge: Annotated[
        bool | None,
        Option("--wait-for-merge/--no-wait-for-merge", help="Start later work after the merge."),
    ] = None,
    auto_merge: Annotated[
        bool | None,
        Option("--auto-merge/--no-auto-merge", help="Merge once the forge's rules allow it."),
    ] = None,
    issue_label: Annotated[
        str | None, Option(metavar="LABEL", help="Take work from the issues with this label.")
    ] = None,
    sandbox: Annotated[
        bool | None,
        Option("--sandbox/--no-sandbox", help="Confine agents and checks, in every repo."),
    ] = None,
    local_only: Annotated[
        bool | None,
        Option("--local-only/--no-local-only", help="Keep its text from every cloud model."),
    ] = None,
) -> None:
    """Propose a repo's settings, prove them on its trunk, and save them.

    It knows make, uv, poetry, pip, npm, pnpm, yarn, cargo and go. It shows what it will write in
    supervisor.toml, runs the set-up and the check in a clean checkout, and asks before it saves.
    What you have already set stays, unless a flag replaces it. If the forge protects the trunk, it
    proposes pull requests. If this machine can give a sandbox and the check passes in it, it
    proposes that too, for the whole box.

    From an agent it only shows the proposal, and with --yes it waits for your approval.

    Example:
      pdx repo add ~/src/shop
      pdx repo add . --check 'make lint test' --no-push --yes
    """
    from pdx.cli.pdx.repo import _adding
    from pdx.workspace.proposal import lines

    given: dict[str, object] = {
        "check": _either("check", None if check is None else lines.argv(check), no_check),
        "setup": _either("setup", None if setup is None else lines.argv(setup), no_setup),
        "copy_files": _either("copy", tuple(copy) if copy else None, no_copy),
        "mode": mode,
        "push": push,
        "method": method,
        "mend": mend,
        "hold": hold,
        "parallel": parallel,
        "trunk": trunk,
        "remote": remote,
        "forge": forge,
        "push_remote": push_remote,
        "draft": draft,
        "wait_for_merge": wait_for_merge,
        "auto_merge": auto_merge,
        "issue_label": issue_label,
        "local_only": local_only,
    }
    given = {key: value for key, value in given.items() if value is not None}
    _adding.add(absolute(directory), given, fresh, yes, as_json, token_file, sandbox)


def _either(flag: str, words: tuple[str, ...] | None, none: bool) -> tuple[str, ...] | None:
    if none and words is not None:
        raise Invalid(f"--{flag} and --no-{flag} conflict. Give one.")
    if words == ():
        raise Invalid(f"--{flag} is empty. To go without, use --no-{flag}.")
    return () if none else words
