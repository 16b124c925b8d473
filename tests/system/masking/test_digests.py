"""No cut, and no break between two chunks of output, lets part of a secret through."""

import random

from pdx.system.masking import digests

SECRETS = [b"dummy-4fQz81kLm", b"dummy-Yy70pQ-and-longer", b"xx81xx81xx"]
KNOWN = [digests.digest(each) for each in SECRETS]


def test_output_in_any_chunks_is_masked_like_the_whole(tmp_path):
    (tmp_path / "digests").write_text(digests.written(KNOWN) + "a damaged line\n")
    rng = random.Random(1)
    for _ in range(300):
        parts = rng.choices([*SECRETS, b"dummy-", b"\n", b" ", b"\xff", b"text"], k=8)
        expected = b"|".join(b"[secret]" if part in SECRETS else part for part in parts)
        rest, stream, passed = b"|".join(parts), digests.Stream(str(tmp_path / "digests")), b""
        while rest:
            size = rng.randint(1, 30)
            passed, rest = passed + stream.feed(rest[:size]), rest[size:]
        assert passed + stream.feed(b"") == expected


def test_a_whole_line_is_never_held_back(tmp_path):
    (tmp_path / "digests").write_text(digests.written(KNOWN))
    assert digests.Stream(str(tmp_path / "digests")).feed(b"a dummy-\n") == b"a dummy-\n"


def test_a_cut_through_a_secret_leaves_none_of_it():
    for size in range(5, 5 + len(SECRETS[0])):
        assert digests.Mask(KNOWN).end(b"Start " + SECRETS[0] + b" end", size) == b"[secret] end"
