"""Checkpoints: the file, its documented fields, and the way in from older formats."""
