"""What the launch files import. It runs in the system Python, which has only ROS."""
