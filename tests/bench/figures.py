"""What a row of the benchmark finds, and how it is printed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

_HEADINGS = ("Measure", "Median", "p95", "Result", "Must", "Aim", "Meets")


@dataclass(frozen=True)
class Figure:
    label: str
    # What `must` and `aim` bound, in `unit`. A baseline has no bounds.
    value: float | None = None
    unit: str = "B"
    must: float | None = None
    aim: float | None = None
    seconds: Sequence[float] = ()
    more_is_better: bool = False

    def meets(self):
        if self.must is None:
            return ""
        sign = -1 if self.more_is_better else 1
        if self.aim is not None and sign * self.value <= sign * self.aim:
            return "aim"
        return "must" if sign * self.value <= sign * self.must else "NEITHER"

    def cells(self):
        times = [median(self.seconds), p95(self.seconds)] if self.seconds else [None, None]
        return (
            self.label,
            *(_amount(each and each * 1000, "ms") for each in times),
            _amount(self.value, self.unit),
            *("" if bound is None else f"{bound:,g}" for bound in (self.must, self.aim)),
            self.meets(),
        )


def against(baseline, label, seconds, must=None, aim=None, unit="B"):
    """A median as a multiple of the median of the baseline that took turns with it."""
    return Figure(label, median(seconds) / median(baseline), unit, must, aim, seconds)


def p95(samples):
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]


def table(figures):
    """Markdown, lined up so that it also reads in a terminal."""
    rows = [_HEADINGS, *(figure.cells() for figure in figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        " | ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for label, *cells in (rows[0], rule, *rows[1:])
    ]
    return "\n".join(f"| {line} |" for line in lines)


def _amount(number, unit):
    if number is None:
        return ""
    decimals = 0 if abs(number) >= 100 or number == int(number) else 1 if abs(number) >= 10 else 2
    return f"{number:,.{decimals}f} {unit}"
