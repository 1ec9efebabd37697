"""One module per format. Each exposes `FORMAT` and is found by listing this package."""
