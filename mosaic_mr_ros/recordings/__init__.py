"""Physical parameters and forward modules from recorded motion."""
