# ACDnet as published, on JHMDB-21. docs/acdnet.md explains each field.
system: acdnet
benchmark: jhmdb1

architecture:
  approximation: true
  scale_map: true
  memory: true

# The paper starts from a FlowNetS that was trained on Flying Chairs. Name its checkpoint here.
flownet: null
freeze_flownet: true  # only with a checkpoint
frozen_blocks: 3
frames_per_clip: 10

schedule:
  optimiser: sgd
  steps: 20000
  batch: 8
  rate: 0.0004
  drops: [8000, 16000]
  drop: 0.5
  decay: 0.0005
  clip: .inf
