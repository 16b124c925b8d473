"""A shared remote and a teammate, around the person's repo."""


class Team:
    def __init__(self, box, repo):
        self.box, self.origin, self.clone = box, box.root / "origin.git", box.root / "teammate"
        box.git(box.root, "clone", "-q", "--bare", repo, self.origin)
        box.git(box.root, "clone", "-q", self.origin, self.clone)
        box.git(repo, "remote", "add", "origin", self.origin)
        box.git(repo, "fetch", "-q")

    def push(self, files):
        """The teammate commits these files on top of the remote's trunk. None deletes one."""
        self.box.git(self.clone, "pull", "-q", "--ff-only")
        self.commit(files)
        self.box.git(self.clone, "push", "-q")
        return self.tip()

    def commit(self, files):
        for name, text in files.items():
            file = self.clone / name
            file.unlink() if text is None else file.write_text(text)
        self.box.git(self.clone, "add", "--all")
        self.box.git(self.clone, "commit", "-qm", f"Teammate: {', '.join(files)}")

    def git(self, *args):
        return self.box.git(self.origin, *args)

    def tip(self):
        return self.git("rev-parse", "main")

    def files(self, ref="main"):
        return self.git("ls-tree", "-r", "--name-only", ref).split()

    def has(self, commit):
        """Whether the object reached the remote at all."""
        return (
            self.box.run("git", "cat-file", "-e", commit, cwd=self.origin, check=False).returncode
            == 0
        )
