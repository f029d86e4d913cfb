# A cart-pole, whose goal moves along the track and whose load changes.
# docs/simulation.md describes the model and its task.
/**:
  ros__parameters:
    model: cart_pole

/**/mosaic_simulator:
  ros__parameters:
    plugins: [payload]
    payload:
      mass: [0, 0.1]  # kg
      every: 15  # s
