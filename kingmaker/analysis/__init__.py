"""What the models say of a match or a draft, before it is put into words."""
