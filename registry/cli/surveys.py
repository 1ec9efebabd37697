"""Questions across the whole registry."""
