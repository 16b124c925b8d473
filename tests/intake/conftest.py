from tests.support.forges.fixtures import reach, server

__all__ = ["reach", "server"]
