"""Events from outside, and the socket that they arrive on."""
