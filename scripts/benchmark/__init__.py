"""Every speed target, as a ratio to a peer in the same run. See docs/performance.md."""
