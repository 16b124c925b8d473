"""The small process that every run lives under. It outlives the supervisor.

There is one per run, so it runs under `python -IS` and imports only what is built in.
These are the names of the files that it shares with the hosts, in the run's directory.
"""

# What to run. Whoever unlinks it decides: the shim launches, a host cancels.
SPEC = "launch.spec"
# Held for as long as the shim lives.
LOCK = "shim.lock"
# A pipe that carries one line: empty once the program runs, or else why it does not.
READY = "ready.pipe"
# "PID BIRTH" of the program, then of the shim. Written before the program starts.
PROCESSES = "processes"
# "PID BIRTH" of each descendant that was seen, where the shim cannot adopt orphans.
DESCENDANTS = "descendants"
# Blank, then the exit status, and ALONE after it once no descendant is left.
EXIT = "exit"
ALONE = "alone"
