import tomllib

import pytest

from pdx.config.edits import set_settings
from pdx.config.load import load
from pdx.domain.errors import ConfigError

TABLE = ("landing", "repos", "~/shop.v2")
VALUES = {"check": ("make", "test"), "mend": 2}


def test_a_new_table_goes_at_the_end(box):
    before = "[landing]  # mine\npush   = true\n\n# About limits\n[limits]\n# chain_depth = 3"
    file = box.write_config("supervisor.toml", before)
    set_settings(box.paths, TABLE, VALUES)
    entry = '[landing.repos."~/shop.v2"]\ncheck = ["make", "test"]\nmend = 2\n'
    assert file.read_text() == f"{before}\n\n{entry}"


def test_a_table_that_is_there_keeps_its_comments_in_place(box):
    text = "[landing]\n\n[limits]\n\n[landing.repos.'~/shop.v2']\n{}\n# About the gate\n[gate]\n"
    file = box.write_config("supervisor.toml", text.format("mend  = 1  # enough\n"))
    set_settings(box.paths, TABLE, VALUES)
    assert file.read_text() == text.format('mend  = 2  # enough\ncheck = ["make", "test"]\n')


@pytest.mark.parametrize(
    "text",
    [
        "landing = {push = true}\n",
        "landing.push = true\n",
        '[landing]\nrepos = {"/a" = {push = true}}\n',
        '[landing]\nrepos."~/shop.v2".push = true\n',
        '[landing.repos]\n"~/shop.v2" = {push = true}\n',
        '[landing.repos."~/shop.v2"]\npush = true',
        '[landing.repos."/a"]\n[limits]\n[landing.repos."~/shop.v2"]\n[gate]\n[landing]\n',
    ],
)
def test_every_layout_gains_the_values_and_loses_none(box, text):
    file = box.write_config("supervisor.toml", text)
    set_settings(box.paths, TABLE, VALUES)
    wanted = tomllib.loads(text)
    entry = wanted["landing"].setdefault("repos", {}).setdefault(TABLE[-1], {})
    entry |= {"check": ["make", "test"], "mend": 2}
    assert tomllib.loads(file.read_text()) == load(box.paths).settings.tables == wanted


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_linked_file_from_windows_stays_one(box, encoding):
    kept = box.root / "dotfiles.toml"
    kept.write_bytes("# café\r\n".encode(encoding))
    box.paths.user.mkdir(parents=True)
    (box.paths.user / "supervisor.toml").symlink_to(kept)
    set_settings(box.paths, ["landing"], {"mend": 1})
    assert kept.read_bytes() == "# café\r\n\r\n[landing]\r\nmend = 1\r\n".encode(encoding)


def test_a_broken_file_is_left_alone(box):
    file = box.write_config("supervisor.toml", "[landing]\nchek = 1\n")
    with pytest.raises(ConfigError, match="line 2"):
        set_settings(box.paths, TABLE, VALUES)
    assert file.read_text() == "[landing]\nchek = 1\n"
