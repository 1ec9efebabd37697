"""Batches from readers to checked content, ready to store. Nothing here knows a database."""
