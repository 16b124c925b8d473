"""A proxy that lets a sandbox reach some hosts, and no others."""
