import os
from unittest.mock import patch

import pytest


@pytest.fixture
def paths(box):
    with patch.dict(os.environ, box.env, clear=True):
        yield box.paths
