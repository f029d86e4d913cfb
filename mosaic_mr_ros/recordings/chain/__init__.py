"""`fit` for a serial chain of joints."""
