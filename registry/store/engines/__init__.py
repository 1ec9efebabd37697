"""What differs between engines: connecting, and moving Arrow tables in and out."""
