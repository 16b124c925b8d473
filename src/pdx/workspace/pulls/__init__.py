"""The git side of a pull request: what is pushed, what it says, and how it comes back or ends."""
