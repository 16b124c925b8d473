"""Finding recipes. One in the user dir replaces the bundled one of the same name."""

from dataclasses import dataclass
from pathlib import Path

from pdx.config.files.toml_file import TomlFile, read_text
from pdx.config.load import Config
from pdx.config.sections.limits import Limits
from pdx.domain.errors import NotFound
from pdx.domain.text import nearest
from pdx.recipes.model import Recipe, parse
from pdx.system import bundle


@dataclass(frozen=True)
class Entry:
    name: str
    # None for a bundled recipe.
    file: Path | None

    @property
    def source(self) -> str:
        return str(self.file or "bundled")

    def read(self, config: Config) -> Recipe:
        if self.file is None:
            text = bundle.read("recipes", f"{self.name}.toml")
        else:
            text = read_text(self.file, config.section(Limits).config_bytes) or ""
        file = TomlFile(self.file or f"The bundled {self.name}.toml", text)
        return parse(file, config.rules.capabilities)


def entries(config: Config) -> dict[str, Entry]:
    bundled = [Path(file.name).stem for file in bundle.resource("recipes").iterdir()]
    found = {name: Entry(name, None) for name in bundled}
    for file in (config.paths.user / "recipes").glob("[!.]*.toml"):
        found[file.stem] = Entry(file.stem, file)
    return dict(sorted(found.items()))


def find(config: Config, name: str) -> Entry:
    known = entries(config)
    if name not in known:
        raise NotFound(f"There is no recipe named {name[:80]!r}. {nearest(name[:80], [*known])}")
    return known[name]
