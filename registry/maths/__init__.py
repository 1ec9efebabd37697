"""Pure functions on arrays. Nothing here knows a file or a database."""
