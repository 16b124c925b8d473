"""What a person does with a change: read it, land it, send it back, or undo it."""
