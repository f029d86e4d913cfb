# A double pendulum that is driven at the shoulder, and whose load changes.
# docs/simulation.md describes the model and its task.
/**:
  ros__parameters:
    model: pendubot

/**/mosaic_simulator:
  ros__parameters:
    plugins: [payload]
    payload:
      mass: [0, 0.1]  # kg
      every: 15  # s
