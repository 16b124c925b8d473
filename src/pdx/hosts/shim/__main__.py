"""Run by path, under `python -IS`.

`watch RUN_DIR` is one run's shim. `watch -` forks one for each request on stdin. `become SPEC`
execs in place.
"""

import sys

if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 4)[0])

    from pdx.hosts.shim import launch, watch

    if sys.argv[1:] == ["watch", "-"]:
        from pdx.hosts.shim import fork_server

        fork_server.serve()
    else:
        {"watch": watch.main, "become": launch.become}[sys.argv[1]](sys.argv[2])
