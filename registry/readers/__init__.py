"""Files to batches of records. Nothing here knows a database."""
