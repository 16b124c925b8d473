"""Transactions for code in the event loop, which must never wait on the disk or on a lock."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar, TypeVarTuple

import anyio

from pdx.store.db import Store
from pdx.store.transaction import Tx

T = TypeVar("T")
Args = TypeVarTuple("Args")


async def read(store: Store, function: Callable[[Tx, *Args], T], *args: *Args) -> T:
    return await _within(store.read(), lambda tx: function(tx, *args))


async def write(store: Store, function: Callable[[Tx, *Args], T], *args: *Args) -> T:
    return await _within(store.write(), lambda tx: function(tx, *args))


async def _within(transaction: AbstractContextManager[Tx], work: Callable[[Tx], T]) -> T:
    def run() -> T:
        with transaction as tx:
            return work(tx)

    return await anyio.to_thread.run_sync(run)
