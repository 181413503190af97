"""Win probability, imitation policies and player ratings from MOBA match dumps."""
