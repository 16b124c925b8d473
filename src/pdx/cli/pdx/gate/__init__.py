"""Try the permission gate without running anything."""
