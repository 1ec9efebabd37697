"""Questions put to an open registry. Each service returns an Arrow table."""
