"""The parts of `mosaic-mr bench` that run live nodes."""
