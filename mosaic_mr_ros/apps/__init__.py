"""Programs made of several nodes: the plan of a launch, the demo and the live benchmarks."""
