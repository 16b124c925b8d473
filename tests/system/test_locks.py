import fcntl
import os
import threading

import psutil
import pytest

from pdx.system.locks import is_locked, locked_folder, try_lock
from tests.support.waiting import wait_until


def test_a_lock_has_one_holder_until_it_is_closed(tmp_path):
    path = tmp_path / "lock"
    assert not is_locked(path)
    assert not path.exists()
    fd = try_lock(path)
    assert is_locked(path)
    assert try_lock(path) is None
    os.close(fd)
    assert not is_locked(path)


def test_someone_who_only_looks_does_not_pass_for_a_holder(tmp_path):
    looker = (tmp_path / "lock").open("w")
    fcntl.flock(looker, fcntl.LOCK_SH)
    threading.Timer(0.05, looker.close).start()
    fd = try_lock(tmp_path / "lock")
    assert fd is not None
    os.close(fd)


def test_whoever_waited_for_a_folder_that_was_taken_back_locks_the_new_one(tmp_path):
    folder, seen = tmp_path / "new", []
    descriptors = psutil.Process().num_fds

    def second():
        with locked_folder(folder):
            seen.append(is_locked(folder))

    def first():
        with locked_folder(folder):
            before = descriptors()
            waiter.start()
            wait_until(lambda: descriptors() > before)
            raise LookupError

    waiter = threading.Thread(target=second)
    with pytest.raises(LookupError):
        first()
    waiter.join()
    assert seen == [True]
