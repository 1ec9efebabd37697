"""The vocabulary that every layer shares: variants, records and columns."""
