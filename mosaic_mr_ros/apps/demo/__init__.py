"""`mosaic-mr demo`."""
