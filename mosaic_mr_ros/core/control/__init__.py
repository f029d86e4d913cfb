"""From values to torques: the lattice, the look-ahead, the planner and exploration."""
