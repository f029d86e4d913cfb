"""The simulated plants, their plugins and their tasks."""
