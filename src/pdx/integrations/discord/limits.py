"""What Discord accepts."""

# Counted in UTF-16 units, which is never less than the count of characters.
TEXT_UNITS = 2000
FILE_BYTES = 10 * 1024 * 1024
FILES = 10
CHOICES = 25
CHOICE_CHARACTERS = 100
# A terminal's screen that fills one message at most, and the room for it beside a heading.
SCREEN_COLUMNS, SCREEN_LINES = 72, 24
SCREEN_UNITS = 1900
