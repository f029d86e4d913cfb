# A rotary pendulum, whose arm has two goals and whose load changes.
# docs/simulation.md describes the model and its task.
/**:
  ros__parameters:
    model: rotary

/**/mosaic_simulator:
  ros__parameters:
    plugins: [payload]
    payload:
      mass: [0, 0.005]  # kg
      every: 15  # s
