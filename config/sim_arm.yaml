# An arm that reaches for three goals in turn, in and out of a curl field.
# docs/simulation.md describes the model and its task.
/**:
  ros__parameters:
    model: arm

/**/mosaic_simulator:
  ros__parameters:
    plugins: [curl_field]
    curl_field:
      viscosity: [0, 13]  # N s/m
      every: 15  # s

/**/mosaic_task:
  ros__parameters:
    every: 3  # s on each goal
