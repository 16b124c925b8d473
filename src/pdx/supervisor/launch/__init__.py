"""The steps of a launch, which `supervisor/starting.py` takes in order."""
