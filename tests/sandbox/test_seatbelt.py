"""The profile for macOS. Only its text is tested: it has never been run."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from pdx.sandbox import entering, programs
from pdx.sandbox.confinement import Confinement, Mount
from pdx.sandbox.network import outside


@pytest.fixture
def confine(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(programs, "find", lambda name: f"/usr/bin/{name}")
    work = tmp_path / 'w") (allow default'
    usual = Confinement(
        cwd=work,
        home=Path("/Users/me"),
        files=tmp_path,
        read=(Path("/Users/me/shown"),),
        write=(work,),
        hide=(Path("/Users/me/shown/own"),),
        mounts=(Mount(tmp_path / "stand-in", work / ".git"),),
    )
    env = {"PATH": "/bin", "GH_TOKEN": "dummy"}
    return lambda **changes: entering.confine(replace(usual, **changes), ["make", "test"], env)


def profile(confined):
    return confined.argv[confined.argv.index("-p") + 1]


def test_all_is_denied_and_each_deeper_path_has_a_later_rule(confine, tmp_path):
    confined, work = confine(), f'{tmp_path}/w") (allow default'
    text = profile(confined)
    assert (confined.argv[0], confined.argv[-3:]) == (
        "/usr/bin/sandbox-exec",
        [work, "make", "test"],
    )
    assert text.startswith("(version 1)\n(deny default)\n")
    assert text.count("(") == text.count(")")
    assert "allow default" not in text
    paths = dict(word.split("=", 1) for word in confined.argv if re.match(r"P\d+=", word))
    rules = re.findall(r'\((allow|deny) [^(]*file-write\*[^(]*\(subpath \(param "(P\d+)"', text)
    assert [(paths[name], verdict) for verdict, name in rules] == [
        ("/Users/me", "deny"),
        ("/Users/me/shown", "deny"),
        ("/Users/me/shown/own", "deny"),
        (work, "allow"),
        (f"{work}/.git", "deny"),
    ]
    readable = re.findall(r'\(allow file-read\*[^(]*\(subpath \(param "(P\d+)"', text)
    assert [paths[name] for name in readable] == ["/Users/me/shown", work]
    assert confined.env == {"PATH": "/bin"}


def test_the_network_is_open_or_only_the_proxy_and_listed_local_ports(confine):
    def reached(confined):
        return re.findall(r'\(remote ip "(.*?)"', profile(confined))

    assert reached(confine()) == ["*:*"]
    assert reached(confine(network="none")) == []
    proxied = confine(network="model", hosts=("pypi.org", "localhost:11434"))
    port = proxied.env["HTTPS_PROXY"].rpartition(":")[2]
    assert reached(proxied) == [f"localhost:{port}", "localhost:11434"]
    assert f"Port {port}\n" in json.loads(proxied.env[outside.PLAN])["files"]["proxy"]
