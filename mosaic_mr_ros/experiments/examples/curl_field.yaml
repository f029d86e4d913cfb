# Reaching in a curl field, after Shadmehr and Mussa-Ivaldi (1994). In a catch trial the field is
# off without warning. docs/experiments.md lists every key.
name: Reaching in a curl field
mechanism: arm
seed: 2

goal:  # the tip's, in m, in turn
  - tip: [0.10, 0.45, 0]
  - tip: [-0.10, 0.45, 0]
  - tip: [0.00, 0.30, 0]
duration: 1.2  # s
rest: 0        # each reach starts where the last one ended

blocks:
  - name: baseline
    trials: 15
  - name: field
    trials: 9
    load: &field {curl_field: 13}  # N s/m
  - name: field with catch trials
    load: *field
    repeat: 3  # rounds of six reaches
    shuffle: true
    trials:
      - repeat: 5
      - catch: true
  - name: washout
    trials: 9
  - name: field again
    trials: 9
    load: *field
