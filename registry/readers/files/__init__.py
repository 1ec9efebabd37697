"""From bytes to rows with line numbers, whatever the rows mean."""
