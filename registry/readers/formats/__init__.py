"""A module or package per format, found by listing this one. Each exposes `FORMAT`."""
