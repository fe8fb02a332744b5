# ACDnet with R-FCN in place of SSD, on UCF-24. docs/acdnet.md explains each field.
system: acdnet
benchmark: ucf24

architecture:
  detector: rfcn
  backbone: resnet101.tv_in1k
  approximation: true
  scale_map: true
  memory: true

# The paper starts from a FlowNetS that was trained on Flying Chairs. Name its checkpoint here.
flownet: null
frozen_blocks: 2
frames_per_clip: 15

schedule:
  optimiser: sgd
  steps: 100000
  batch: 8
  rate: 0.0005
  drops: [80000, 90000]
  drop: 0.1
  decay: 0.0005
  clip: .inf
