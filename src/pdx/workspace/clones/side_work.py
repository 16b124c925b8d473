"""Work that only a clone has, such as a stash or a side branch. It is never dropped unasked."""

from contextlib import suppress

from pdx.domain.errors import Invalid
from pdx.domain.text import printable
from pdx.workspace import git, trunk
from pdx.workspace.clones import returning, survey
from pdx.workspace.clones.loans import Loan


def names(loan: Loan) -> list[str]:
    with loan.turn():
        return [printable(name.removeprefix("refs/heads/")) for name in _find(loan)]


def save(loan: Loan) -> list[str]:
    """Give each a branch in the repo, before the clone goes. Returns those branches."""
    with suppress(returning.Diverged):
        returning.bring_back(loan)
    with loan.turn():
        if not (found := _find(loan)):
            return []
        refs = {name.partition("@{")[0] if name.startswith("stash@") else name for name in found}
        commits = list(dict.fromkeys(found.values()))
        try:
            returning.fetch(loan, commits, sorted(refs))
        except Invalid as error:
            raise Invalid(
                f"What only the clone of {loan.checkout} has cannot be saved. {error.message} "
                f"To give it up, delete {loan.private}"
            ) from None
        branches = {f"{loan.branch}{trunk.SAVED}{each[:12]}": each for each in commits}
        lines = (f"update refs/heads/{name} {each}^{{commit}}\n" for name, each in branches.items())
        loan.in_repo("update-ref", "--stdin", stdin="".join(lines).encode())
        return list(branches)


def _find(loan: Loan) -> dict[str, str]:
    """Each by its name in the clone, with its commit."""
    handed = loan.handed()
    if handed is None or not returning.has_clone(loan):
        return {}
    found = survey.of(loan)
    tips = {ref: id for ref, id in found.refs.items() if not ref.startswith("refs/remotes/")}
    tips |= {f"stash@{{{place}}}": id for place, id in enumerate(found.stashes)}
    tips |= {"HEAD": found.head} if found.head and not found.on else {}
    given = {handed.commit, *handed.refs.values()}
    new = {name: id for name, id in tips.items() if id not in given}
    return {name: id for name, id in new.items() if not _is_in_repo(loan, id, handed.commit)}


def _is_in_repo(loan: Loan, commit: str, handed: str) -> bool:
    walk = ("rev-list", "-1", "--exclude-promisor-objects", commit, "--not", "--all", handed, "--")
    done = git.attempt(loan.common, *git.NO_FILES, *walk)
    return done.status == 0 and not done.stdout
