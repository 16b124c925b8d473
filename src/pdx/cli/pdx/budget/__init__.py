"""See and raise the limits on spending."""
