"""The algorithm. It knows no ROS and never sees the true plant, wind or goal."""
