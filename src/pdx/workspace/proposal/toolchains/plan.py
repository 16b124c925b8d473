"""How one toolchain sets a project up and checks it."""

from dataclasses import dataclass, field

from pdx.workspace.proposal.tree import Tree


@dataclass
class Plan:
    tool: str
    # Shell lines, run in turn from the project's folder.
    setup: list[str] = field(default_factory=list)
    check: list[str] = field(default_factory=list)
    # Put before another command, it gives that command what `setup` installed.
    inside: str = ""
    notes: list[str] = field(default_factory=list)

    def hide(self, tree: Tree, folder: str) -> None:
        """What set-up writes would count as uncommitted work, so the folder ignores itself."""
        if not tree.ignores(f"{folder}/"):
            self.setup.append(f"mkdir -p {folder} && echo '*' > {folder}/.gitignore")
            self.explain(f"{tree.folder}{folder}")

    def explain(self, hidden: str) -> None:
        self.notes.append(f"The trunk's .gitignore lacks {hidden}, so set-up hides it from git.")

    def drop(self, tree: Tree, lock_file: str) -> None:
        """The same for a lock file that the project does not keep."""
        if not tree.first(lock_file) and not tree.ignores(lock_file):
            self.setup.append(f"rm -f {lock_file}")
