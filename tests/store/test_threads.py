"""Threads that share one store."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pdx.domain.errors import PdxError


def test_threads_that_read_and_write_at_once_lose_nothing(driver):
    driver.skip_fsync()
    driver.sql("CREATE TABLE counter AS SELECT 0 AS n")

    def count(_):
        with driver.store.read() as tx:
            seen = tx.value("SELECT n FROM counter")
        with driver.store.write() as tx:
            latest = tx.value("SELECT n FROM counter")
            tx.run("UPDATE counter SET n = ?", (latest + 1,))
        return latest >= seen

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(count, range(100)))
    assert driver.sql("SELECT n FROM counter") == [{"n": 100}]


def test_a_new_thread_opens_no_new_connection(driver):
    def connection():
        with driver.store.read() as tx:
            return tx.db

    with ThreadPoolExecutor(1) as pool:
        assert connection() is pool.submit(connection).result()


def test_a_write_inside_a_write_is_refused_at_once(driver):
    with pytest.raises(PdxError, match="inside another"), driver.store.write():
        driver.add()
    assert driver.task(driver.add()).status == "queued"
