"""Real motors on a CAN bus, without ROS."""
