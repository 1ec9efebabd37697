"""What the columns mean, for the formats that share them."""
