"""Reading another agent's intent with one's own modules (Doya et al., 2003, section 3)."""
