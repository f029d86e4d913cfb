"""The methods of Sugimoto et al. (2012) and Doya et al. (2003), and their baselines."""
