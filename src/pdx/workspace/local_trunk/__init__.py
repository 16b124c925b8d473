"""Moving the trunk in the person's own repo, while they work there."""
