"""From agents.toml to the configuration of one role in one scope."""
