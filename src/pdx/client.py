"""The front door of every command. Standard library only."""

import sys


def _main(tool: str) -> int:
    if sys.flags.no_site:
        import site

        site.main()
    from pdx.cli.main import run

    return run(tool, sys.argv[1:])


def pdx() -> int:
    return _main("pdx")


def pithos() -> int:
    return _main("pithos")


def pandora_spawn() -> int:
    return _main("pandora-spawn")
