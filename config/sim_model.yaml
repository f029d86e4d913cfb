# For mechanism:=FILE. The loads are zero until you set them: see docs/mechanisms.md.
/**/mosaic_simulator:
  ros__parameters:
    plugins: [wind, payload]
