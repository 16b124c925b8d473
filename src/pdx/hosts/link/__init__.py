"""The link: the one socket through which a confined run reaches the box."""
