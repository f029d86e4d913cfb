"""The `default` method for a serial chain of joints."""
