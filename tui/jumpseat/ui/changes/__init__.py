"""What changed in files: the Changes screen, and the dialogs that undo, restore and fork."""
