# JHMDB with the edge preset, on top of a bundle from the recipe `people`. See docs/jhmdb.md.
system: tubes
benchmark: jhmdb1
preset: edge
person_threshold: 0.2
key_interval: 5

frames_per_clip: 12
actors: {steps: 200, batch: 16, rate: 0.0007}

takes: 3
ridge: 0.002
colar:
  beta: 0.3
  consistency: 1.0
  schedule: {steps: 400, batch: 48, rate: 0.002, optimiser: adam, decay: 0.001}
