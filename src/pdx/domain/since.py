"""The old entry point of `--since`. The parser is in `moments`."""

from pdx.domain.moments import parse_since as parse_since
