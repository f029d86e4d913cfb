# For mechanism:=FILE. The loads are zero until you set them: see docs/simulation.md.
/**/mosaic_simulator:
  ros__parameters:
    plugins: [wind, payload]
