"""Files as people keep them: finding and unpacking them."""
