"""What was stored and when, and whether it is whole."""
