"""Two analyses side by side: `compare` and `shifts`."""
