# JHMDB with the accurate preset, on top of a bundle from the recipe `people-accurate`. See docs/jhmdb.md.
system: tubes
benchmark: jhmdb1
preset: accurate
person_threshold: 0.2
key_interval: 6

frames_per_clip: 12
actors: {steps: 250, batch: 18, rate: 0.001}

takes: 2
ridge: 0.002
colar:
  beta: 0.3
  consistency: 1.0
  schedule: {steps: 400, batch: 48, rate: 0.002, optimiser: adam, decay: 0.001}
