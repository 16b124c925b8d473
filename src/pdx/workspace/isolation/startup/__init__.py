"""This folder is put on the PYTHONPATH of checks and agents, so it holds nothing else."""
