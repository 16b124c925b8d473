from tests.workspace.conftest import driver, inside  # noqa: F401
