from tests.workspace.conftest import bench, inside  # noqa: F401
