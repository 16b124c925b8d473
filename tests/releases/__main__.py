"""Saves what the installed `pdx` offers, as tests/releases/store-N. See README.md."""

import getpass
import shutil
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pdx
from tests.releases import inputs, promises, python_names, tour
from tests.support.box import Box

# Paths are kept in the store, so this one says nothing about the machine.
ROOT = Path("/tmp/pdx-release")
CONFIG = ("agents.toml", "artifacts.toml", "supervisor.toml", "tidy.md", "recipes/look.toml")


def record(box, draft):
    def save_the_box():
        box.run("pdx", "backup", draft / "pithos.sqlite")
        for name in CONFIG:
            (draft / "config" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(box.paths.user / name, draft / "config" / name)

    (draft / "python.json").write_text(python_names.as_text())
    fields = tour.take(box, save_the_box)
    promises.write(draft, "json-fields", fields)
    promises.write(draft, "demo-fields", tour.demo_fields(box.json("pdx", "demo", "--json")))
    for name, listing in inputs.LISTS.items():
        promises.write(draft, name, listing())


def refuse_traces_of_this_machine(draft):
    places = (sys.prefix, Path(pdx.__file__).parents[2], Path.cwd(), Path.home())
    traces = [*(f"{place}/" for place in places), socket.gethostname(), f"{getpass.getuser()}@"]
    for file in filter(Path.is_file, draft.rglob("*")):
        if found := [trace for trace in traces if trace.encode() in file.read_bytes()]:
            sys.exit(f"{file.name} holds {found}. Keep that out of the tour.")


def main():
    if ROOT.exists():
        sys.exit(f"{ROOT} is in the way. Remove it.")
    box, draft = Box(ROOT), ROOT / "draft-release"
    try:
        draft.mkdir()
        record(box, draft)
        refuse_traces_of_this_machine(draft)
        with closing(sqlite3.connect(f"file:{draft}/pithos.sqlite?immutable=1", uri=True)) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
        saved = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name(f"store-{version}")
        if saved.exists():
            sys.exit(f"{saved} is already saved. Name another folder, such as {saved}b.")
        shutil.copytree(draft, saved)
        print(f"Saved {saved}")
    finally:
        box.destroy()
        shutil.rmtree(ROOT)


main()
