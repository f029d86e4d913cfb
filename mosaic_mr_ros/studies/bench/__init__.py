"""`mosaic-mr bench`: speed and sample efficiency, beside other controllers."""
