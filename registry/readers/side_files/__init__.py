"""The files that options name, such as --chain and --weights."""
