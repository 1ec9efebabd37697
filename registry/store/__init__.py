"""The schema, the engines and the one writer."""
