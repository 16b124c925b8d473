"""The gate's part in keeping a local-only repo from a model that is not local."""
