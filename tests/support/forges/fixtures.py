"""Fixtures for the tests that call a forge from their own process."""

import os

import pytest

from pdx.config.load import effective
from pdx.forges.finding import connect
from pdx.forges.records import ForgeRepo


@pytest.fixture
def reach(box, monkeypatch):
    """Gives the box's forge for a hosted repo, in this process, with the box's environment."""

    def reach(hosted, token=None, site=None, slug=None, **limits):
        landing = hosted.admit(box, token)
        if site and "token_files" in landing:
            landing["token_files"] = {site: landing["token_files"][hosted.site]}
        box.write_config("supervisor.toml", {"landing": landing, "limits": limits})
        for name in list(os.environ):
            monkeypatch.delenv(name)
        for name, value in box.env.items():
            monkeypatch.setenv(name, value)
        repo = ForgeRepo(hosted.kind, site or hosted.site, slug or hosted.slug)
        return connect(effective(box.paths), repo)

    return reach


@pytest.fixture(params=["gitea", "github"])
def server(request):
    return request.getfixturevalue(request.param)
