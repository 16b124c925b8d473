"""What the hosts on this machine share: starting, seeing and ending a run under its shim."""
