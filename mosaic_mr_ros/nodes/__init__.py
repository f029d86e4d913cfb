"""rclpy nodes: messages in, a call, messages out."""
