"""Banks of modules: their responsibilities, their learning and the life of a module."""
