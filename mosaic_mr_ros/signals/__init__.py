"""Joint tracking and timing, as plain classes that know no ROS."""
