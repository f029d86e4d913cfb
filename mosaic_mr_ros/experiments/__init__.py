"""Experiments from a protocol file: offline, in the ROS simulation, or on a rig."""
