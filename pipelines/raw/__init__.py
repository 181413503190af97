"""Files as people keep them: finding them, unpacking them and telling their format."""
