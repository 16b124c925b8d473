"""A box's `sitecustomize`: its wall clock is ahead by the seconds written in ~/clock-shift."""

import os
import time

_time = time.time
_file = os.path.expanduser("~/clock-shift")


def _shifted():
    with open(_file) as shift:
        return _time() + float(shift.read())


time.time = _shifted
