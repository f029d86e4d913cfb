"""Checks a parameter file and starts the nodes: for the launch files, the demo and the bench."""
