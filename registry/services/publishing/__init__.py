"""Tables to publish, and files for the next tool."""
