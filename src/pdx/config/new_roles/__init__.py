"""The roles that `pdx role add` makes."""
