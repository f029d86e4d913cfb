"""The method of Sugimoto et al. (2012) and its baselines."""
