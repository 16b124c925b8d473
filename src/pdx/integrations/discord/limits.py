"""What Discord accepts."""

# Counted in UTF-16 units, which is never less than the count of characters.
TEXT_UNITS = 2000
FILE_BYTES = 10 * 1024 * 1024
FILES = 10
CHOICES = 25
CHOICE_CHARACTERS = 100
