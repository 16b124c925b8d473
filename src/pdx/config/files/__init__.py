"""Reading the files that people write, and saying what is wrong in them."""
