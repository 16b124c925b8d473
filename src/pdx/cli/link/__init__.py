"""The box's end of the links of confined runs. The warm server loads it with the first link."""
