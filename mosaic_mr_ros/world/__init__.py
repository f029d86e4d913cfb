"""The simulated pendulum, its plugins and its tasks."""
