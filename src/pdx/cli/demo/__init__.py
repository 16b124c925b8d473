"""`pdx demo`: a real box on a scratch repo, with scripted agents in place of models."""
