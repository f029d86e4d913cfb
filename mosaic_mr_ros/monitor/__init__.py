"""Ways to watch the running nodes."""
