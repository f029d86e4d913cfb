"""Experiments, benchmarks and their reports."""
