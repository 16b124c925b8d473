"""Zellij, for the contract of hosts."""

from tests.support import zellij
from tests.support.hosts.grounds import Ground


class ZellijGround(Ground):
    recorded_as = "zellij"

    def __init__(self, box, *args, **options):
        zellij.install(box)
        super().__init__(box, *args, **options)

    def assert_nothing_left(self):
        # The sockets first, since a listing removes those that are stale.
        assert zellij.sockets(self.box) == []
        assert zellij.sessions(self.box) == []
        super().assert_nothing_left()
