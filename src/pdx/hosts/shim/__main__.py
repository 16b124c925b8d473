"""Run by path: `python -IS __main__.py watch RUN_DIR`, or `become SPEC` to exec in place."""

import sys

if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 4)[0])

    from pdx.hosts.shim import launch, watch

    {"watch": watch.main, "become": launch.become}[sys.argv[1]](sys.argv[2])
