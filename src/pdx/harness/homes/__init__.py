"""A confined run's harness home: what it gets of the person's, and how the box reads it back."""
