"""Everything that changes a registry."""
