"""One rclpy node a file: messages in, a call, messages out."""
