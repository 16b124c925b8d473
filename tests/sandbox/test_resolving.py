"""The quick way to resolve paths agrees with the library's."""

import itertools
import os

from pdx.sandbox.resolving import Resolver


def test_every_path_resolves_as_realpath_has_it_and_a_loop_ends(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    links = {"deep": "a/b", "a/up": "..", "a/b/far": str(tmp_path / "deep"), "broken": "gone/x"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    resolver = Resolver()
    for names in itertools.product(("a", "b", "deep", "up", "far", "broken", "..", ""), repeat=4):
        path = "/".join([str(tmp_path), *names])
        assert resolver.real(path) == os.path.realpath(path)
    assert resolver.links == {str(tmp_path / link): target for link, target in links.items()}
    (tmp_path / "loop").symlink_to("loop")
    assert resolver.real(tmp_path / "loop/x") == str(tmp_path / "loop/x")
