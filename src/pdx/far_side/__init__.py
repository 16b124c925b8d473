"""What `pdx host serve` does on a host: a box's hands there, with no store and no policy."""
