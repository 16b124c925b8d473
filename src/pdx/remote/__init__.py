"""Reaching another machine. A box with no `[hosts]` loads none of it."""

# In a pod, the socket of the keeper, which forks each far side.
KEEPER_VARIABLE = "PDX_KEEPER"
