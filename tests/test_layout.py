"""No folder grows into a heap."""

from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MOST_MODULES = 15
# Each is one module for each command, migration, or family of programs that the gate knows.
LISTS = ("cli/pdx", "cli/pithos", "gate/programs", "store/migrations/versions")


def crowded(tree):
    modules = (file for file in tree.rglob("*.py") if file.name != "__init__.py")
    counts = Counter(file.parent.relative_to(tree).as_posix() for file in modules)
    return {name: n for name, n in counts.items() if n > MOST_MODULES and name not in LISTS}


def test_no_folder_holds_too_many_modules():
    assert crowded(ROOT / "src/pdx") == {}
    assert crowded(ROOT / "tests") == {}


def test_one_module_too_many_is_seen(tmp_path):
    for folder, count in {"full": 15, "store/heap": 16, "cli/pdx": 40}.items():
        (tmp_path / folder).mkdir(parents=True)
        for name in ("__init__", *range(count)):
            (tmp_path / folder / f"{name}.py").touch()
    assert crowded(tmp_path) == {"store/heap": 16}
