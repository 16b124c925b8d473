"""The old entry point of a rewind's `--at`. The parser is in `domain.moments`."""

from pdx.domain.moments import parse_past

parse_moment = parse_past
