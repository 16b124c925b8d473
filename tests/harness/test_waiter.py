import os
import subprocess
import time

import psutil
import pytest

from pdx.harness.hooks import waiter, wakes
from pdx.system.files import private_dir
from tests.support.waiting import wait_until


@pytest.fixture
def files(box):
    mine = box.paths.run_files("run_a")
    private_dir(mine.dir)
    for path, text in wakes.waiter_file(mine).items():
        path.write_text(text)
    return mine


@pytest.fixture
def start(box, files):
    return lambda: subprocess.Popen(wakes.waiter_argv(files), env=box.env, stderr=subprocess.PIPE)


def blocked(process):
    """It holds the lock file open and is asleep."""
    found = psutil.Process(process.pid)
    locked = any(file.path.endswith(waiter.LOCK) for file in found.open_files())
    return locked and found.status() == psutil.STATUS_SLEEPING


def woke(process):
    return process.communicate(timeout=90)[1].decode().strip(), process.returncode


def test_it_sleeps_until_asked_and_many_requests_are_one_wake(files, start):
    first = start()
    wait_until(lambda: blocked(first))
    assert wakes.request(files)
    assert woke(first) == (waiter.NOTICE, 2)

    wakes.mark(files, busy=False)
    for _ in range(3):
        assert wakes.request(files)
    assert woke(start()) == (waiter.NOTICE, 2)
    wakes.mark(files, busy=False)
    third = start()
    wait_until(lambda: blocked(third))


def test_a_request_is_dropped_once_the_session_is_seen_awake(files, start):
    wakes.request(files)
    wakes.withdraw(files)
    process = start()
    wait_until(lambda: blocked(process))


def test_a_wake_waits_for_the_end_of_a_turn_but_not_for_ever(files, start):
    wakes.mark(files, busy=True)
    wakes.request(files)
    process = start()
    wait_until(lambda: blocked(process))
    wakes.mark(files, busy=False)
    assert woke(process)[1] == 2

    os.utime(files.dir / waiter.BUSY, (time.time() - waiter.BUSY_SECONDS,) * 2)
    wakes.request(files)
    assert woke(start())[1] == 2


def test_the_newest_waiter_takes_over_in_silence(files, start):
    old = start()
    wait_until(lambda: blocked(old))
    new = start()
    assert woke(old) == ("", 0)

    wakes.request(files)
    assert woke(new) == (waiter.NOTICE, 2)


def test_it_leaves_when_its_harness_is_gone(start):
    process = start()
    process.stderr.close()
    assert process.wait(90) == 0


def test_wakes_that_run_no_tool_slow_down_until_one_does(files, start, monkeypatch):
    monkeypatch.chdir(files.dir)
    for _ in range(waiter.QUICK_WAKES):
        assert waiter.delay(time.time()) == 0
        wakes.request(files)
        assert woke(start())[1] == 2
        wakes.mark(files, busy=False)

    last = os.stat(waiter.STREAK).st_mtime
    assert waiter.delay(last + 1) == pytest.approx(waiter.SLOW_SECONDS - 1)
    assert waiter.delay(last + waiter.SLOW_SECONDS + 1) == 0
    wakes.end_streak(files)
    assert waiter.delay(last + 1) == 0


def test_a_slowed_wake_is_late_and_not_lost(files, start):
    streak = files.dir / waiter.STREAK
    streak.write_bytes(b"." * waiter.QUICK_WAKES)
    due = time.time() + 0.5
    os.utime(streak, (due - waiter.SLOW_SECONDS,) * 2)
    wakes.request(files)

    assert woke(start())[1] == 2
    assert time.time() >= due - 0.01


def test_a_run_with_no_directory_cannot_be_asked(box):
    assert not wakes.request(box.paths.run_files("run_gone"))
