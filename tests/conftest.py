import gc
import os
import signal
from contextlib import closing

import pytest

from tests.support import sampling, sandboxes, zellij
from tests.support.box import Box
from tests.support.harness import llama as llama_cpp
from tests.support.harness.pinned import exists, lacking
from tests.support.head_start.box import HeadStartBox
from tests.support.hosts import sshd


@pytest.fixture
def box(tmp_path):
    scratch = HeadStartBox(tmp_path)
    yield scratch
    scratch.destroy()


@pytest.fixture(scope="session")
def gitea():
    from tests.support.forges.gitea import Gitea

    return Gitea.shared()


@pytest.fixture
def cluster():
    from tests.support.hosts.cluster import borrowed

    with borrowed() as lent:
        yield lent


@pytest.fixture
def github():
    from tests.support.forges.github import GitHub

    scripted = GitHub()
    yield scripted
    scripted.close()


@pytest.fixture
def llama(tmp_path):
    """Not yet started."""
    with closing(llama_cpp.Llama(tmp_path / "llama")) as server:
        yield server


def pytest_configure(config):
    # Under nohup or `&` these are ignored, and the programs that tests signal would inherit it.
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    config.addinivalue_line("markers", "box: needs a scratch box. Given by tests/conftest.py")
    config.addinivalue_line("markers", "variant: left out of CI, which runs a close relative")
    config.addinivalue_line("markers", "one_in(n): CI runs each nth of the cases that have this")
    config.addinivalue_line("markers", "slow: needs no box, but is too long for `make quick`")


# Before `-m` reads the markers.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items[:] = filter(exists, items)
    for item in items:
        if "box" in item.fixturenames or _makes_its_own_box(item.module):
            item.add_marker("box")
        if {"gitea", "github"} & set(item.fixturenames):
            item.add_marker("forge")
        if "llama" in item.fixturenames:
            item.add_marker("llama")
        if "cluster" in item.fixturenames:
            item.add_marker("cluster")
        if item.get_closest_marker("cluster"):
            # The first builds the image, and any may wait for another worker's turn.
            item.add_marker(pytest.mark.timeout(2400))
    if os.environ.get(sampling.VARIABLE):
        sampling.thin(items)
    # One that began last would leave the other workers idle.
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("sshd") and (reason := sshd.refusal()):
        lacking(reason)
    if item.get_closest_marker("sandbox") and (reason := sandboxes.refusal()):
        lacking(reason)
    if item.get_closest_marker("zellij"):
        zellij.require()
    if item.get_closest_marker("llama"):
        llama_cpp.require()


def pytest_collection_finish():
    # Every library is imported by now, and no collection of garbage need visit them again.
    gc.freeze()


def _makes_its_own_box(module):
    return any(isinstance(each, type) and issubclass(each, Box) for each in vars(module).values())
