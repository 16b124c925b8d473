"""What `pdx repo add` offers for a repo: read from its trunk, then proved there."""
