"""Open, watch and steer Pandora's Box."""
