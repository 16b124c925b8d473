"""Running a program from the event loop, with a deadline and a bound on what is kept."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream

from pdx.domain.errors import ProcessError
from pdx.domain.text import one_line
from pdx.system.masking import known

_EVIDENCE_BYTES = 1000


async def run(
    argv: Sequence[str],
    *,
    seconds: float,
    cwd: str,
    env: Mapping[str, str],
    stdin: bytes = b"",
    limit: int | None = None,
) -> bytes:
    """Its masked stdout, or none unless `limit` allows some. Any failure is a ProcessError.

    However this ends, even by cancellation, the program's process group ends with it.
    """
    try:
        process = await anyio.open_process(
            argv, cwd=cwd, env=env, stdin=subprocess.PIPE, start_new_session=True
        )
    except OSError as error:
        raise ProcessError(
            f"It could not start: {error.strerror} ({error.filename or argv[0]})."
        ) from error
    assert process.stdin
    assert process.stdout
    assert process.stderr
    mask = known.mask()
    room = _EVIDENCE_BYTES + mask.longest
    out, errors, status = bytearray(), bytearray(), None
    try:
        with anyio.move_on_after(seconds) as deadline:
            async with anyio.create_task_group() as pipes:
                pipes.start_soon(_feed, process.stdin, stdin)
                pipes.start_soon(_keep_the_end, process.stderr, errors, room)
                if limit is None:
                    await _keep_the_end(process.stdout, out, room)
                elif not await _keep_within(process.stdout, out, limit):
                    deadline.cancel()
            status = await process.wait()
    finally:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        with anyio.move_on_after(2, shield=True):
            await process.aclose()
    if limit is not None and len(out) > limit:
        raise ProcessError(f"It printed over {limit:,} bytes, which is timed.monitor_bytes.")
    if status == 0:
        return b"" if limit is None else mask.data(bytes(out))
    said = one_line(mask.end(bytes(errors or out), _EVIDENCE_BYTES).decode(errors="replace"))
    how = f"did not finish within {seconds:g} s" if status is None else f"exited with {status}"
    raise ProcessError(f"It {how}." + (f" It said: {said}" if said else ""))


async def _feed(pipe: ByteSendStream, data: bytes) -> None:
    # The program need not read it.
    with suppress(OSError, anyio.BrokenResourceError, anyio.ClosedResourceError):
        await pipe.send(data)
        await pipe.aclose()


async def _keep_the_end(pipe: ByteReceiveStream, kept: bytearray, size: int) -> None:
    async for chunk in pipe:
        kept += chunk
        del kept[:-size]


async def _keep_within(pipe: ByteReceiveStream, kept: bytearray, limit: int) -> bool:
    async for chunk in pipe:
        kept += chunk
        if len(kept) > limit:
            return False
    return True
