"""One typed function for each command. Each returns an `Answer`, and knows no interface."""
