"""Combinatorial model-based reinforcement learning (Doya et al., 2003, section 2)."""
