import hashlib
import os
import random
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pdx.domain.errors import Invalid
from pdx.remote import messages
from pdx.remote.pipes import FilePipe
from pdx.remote.stream import Stream, exactly
from tests.support.waiting import wait_until


def echo(channel):
    while data := channel.recv():
        channel.sendall(data)


@pytest.fixture
def joined():
    """Makes a stream whose other end serves its channels with this function, or is the test's."""
    streams = []

    def make(accept=None, silence=60):
        (here, to_here), (there, to_there) = os.pipe(), os.pipe()
        streams.append(near := Stream(FilePipe(here, to_there), silence, echo, dials=True))
        near.start()
        if accept is None:
            return near, FilePipe(there, to_here)
        streams.append(far := Stream(FilePipe(there, to_here), silence, accept, dials=False))
        far.start()
        return near, far

    yield make
    for stream in streams:
        stream.close()


def test_channels_carry_any_bytes_at_once_and_in_order(joined):
    near, _ = joined(echo)

    def round_trip(seed):
        chance, channel = random.Random(seed), near.open()
        pieces = [chance.randbytes(chance.choice([1, 9, 70_000, 900_000])) for _ in range(12)]
        threading.Thread(target=lambda: list(map(channel.sendall, pieces))).start()
        back = exactly(channel, sum(map(len, pieces)))
        return hashlib.sha256(back).digest() == hashlib.sha256(b"".join(pieces)).digest()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trip, range(4)))


def test_a_channel_that_nobody_reads_holds_up_its_sender_and_no_other(joined):
    done = threading.Event()
    near, _ = joined(lambda channel: done.wait() if channel.label == "deaf" else echo(channel))
    deaf, sent = near.open("deaf"), []

    def flood():
        with pytest.raises(BrokenPipeError):  # noqa: PT012
            while True:
                deaf.sendall(bytes(1 << 16))
                sent.append(1 << 16)

    (flooding := threading.Thread(target=flood)).start()
    wait_until(lambda: sum(sent) == 1 << 21)
    (other := near.open()).sendall(b"still here")
    assert (other.recv(), sum(sent)) == (b"still here", 1 << 21)
    done.set()
    flooding.join()


def test_what_came_before_a_close_is_still_read(joined):
    near, _ = joined(lambda channel: channel.sendall(channel.label.encode()))
    channel = near.open("last words")
    wait_until(lambda: channel.is_closed)
    assert (channel.recv(4), channel.recv(), channel.recv()) == (b"last", b" words", b"")


def test_silence_loses_the_stream_and_ends_its_channels(joined):
    near, far = joined(silence=0.06)
    channel = near.open()
    assert channel.recv() == b""
    assert (near.lost.is_set(), near.why) == (True, "it said nothing for 0.06 s")
    assert b"B" in far.read(1)
    assert near.open().is_closed


@pytest.mark.parametrize(
    ("sent", "why"),
    [
        (b"Welcome to the build server!\n", "something else wrote"),
        (struct.pack("!IcI", 1, b"D", 1 << 31), "something else wrote"),
        ((struct.pack("!IcI", 1, b"D", 1 << 16) + bytes(1 << 16)) * 33, "more than it was asked"),
        (struct.pack("!IcI", 1, b"O", 0), "more channels"),
    ],
    ids=["text", "a huge frame", "a flood", "a channel twice"],
)
def test_a_far_side_that_breaks_the_rules_is_cut_off(joined, sent, why):
    near, far = joined()
    near.open()
    far.write(sent)
    near.lost.wait(60)
    assert why in near.why


def test_a_message_has_any_text_and_its_file_within_the_limits(joined, tmp_path):
    near, _ = joined(echo)
    (file := tmp_path / "file").write_bytes(data := random.Random(1).randbytes(200_000))
    messages.send(channel := near.open(), {"path": "caf\udce9\n"}, file)
    message = messages.receive(channel, 100)
    assert message["path"] == "caf\udce9\n"
    with pytest.raises(Invalid, match=r"limits\.bundle_bytes"):
        messages.save(channel, message, tmp_path / "copy", 199_999)
    messages.save(channel, message, tmp_path / "copy", 200_000)
    assert (tmp_path / "copy").read_bytes() == data
    messages.send(channel, {"text": "x" * 100})
    with pytest.raises(Invalid, match=r"limits\.stream_bytes"):
        messages.receive(channel, 100)
