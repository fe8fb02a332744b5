# Colar as published, end to end on THUMOS14's videos. docs/colar.md explains each field.
system: frames
benchmark: thumos14

i3d:
  # The paper starts from MMAction2's i3d_r50 for Kinetics-400. Name its checkpoint here.
  # With none, the weights are inflated from ImageNet.
  checkpoint: null
  size: 224

head: {channels: 1024, window: 64, exemplars_per_class: 10, beta: 0.3}
consistency: 1
hold_out: false

# The paper gives the batch, the rate and drop_every. The rest is as in the authors' code.
schedule: {epochs: 7, batch: 16, rate: 0.0003, drop_every: 5, drop: 0.1, decay: 0.0001, clip: 1}
