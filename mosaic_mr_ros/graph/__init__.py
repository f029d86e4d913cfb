"""What every process on the ROS graph shares. It needs nothing but rclpy."""
