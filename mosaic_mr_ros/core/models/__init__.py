"""Models that are linear in their weights: their bases, and the regression that fits them."""
