"""A scripted agent for the tests and the demo. It knows the box only through its commands."""
