"""What `combine` stores: one analysis from the signals of several independent ones."""
