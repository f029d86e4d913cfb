"""Signal checks, arming and trips, as plain classes that know neither ROS nor numba."""
