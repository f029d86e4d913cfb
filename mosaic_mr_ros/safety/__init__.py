"""Signal checks, arming and trips, as plain classes that know no ROS."""
