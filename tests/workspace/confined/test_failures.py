"""What a failure in the sandbox tells the person to allow."""

from pdx.workspace.confined import failures
from tests.support import sandboxes


def test_writing_is_never_suggested_for_what_the_person_runs(box):
    theirs = [".bashrc", ".nvm/lib/a", "shop/.venv/pyvenv.cfg", "shop/node_modules/a"]
    theirs += ["shop/.git/objects/a"]
    for file in (box.home / name for name in (*theirs, "data/a")):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    sandboxes.enable(box, read=["~/data", "~/shop"])
    confinement = sandboxes.usual(box, box.root / "work")

    def suggested(path):
        return "`write = " in failures.hint(confinement, f"{path}: Read-only file system", box.env)

    assert suggested(box.home / "data/new")
    assert [name for name in (*theirs, "/usr/lib/new") if suggested(box.home / name)] == []
