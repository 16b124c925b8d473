"""Skills, as a person writes them and as an approval does."""

from pdx.skills import drafts, history


def text(name, body="Run the linter."):
    return f"---\nname: {name}\ndescription: The {name} skill.\n---\n{body}\n"


def approve(paths, name, body="Run the linter.", repo=None, roles=("war",)):
    files = drafts.files_of(paths, name, text(name, body), repo=repo and str(repo), roles=roles)
    expected = {each: history.current(paths, each) for each in files}
    return history.commit_change(paths, files, f"Teach {name}\n\nIt failed.", expected=expected)


def contents(folder):
    """Each file's bytes, and whether it can be run."""
    files = (each for each in folder.rglob("*") if each.is_file())
    return {
        str(each.relative_to(folder)): (each.read_bytes(), bool(each.stat().st_mode & 0o100))
        for each in files
    }
