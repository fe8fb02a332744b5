# Finds people and names no action. It sees nothing of JHMDB, so the JHMDB recipes can take it
# as --perception. The fields are explained in edge.yaml.
system: people
preset: edge
most_stills: 2500

photos:
  har: 30
  flickr8k: 22
  lsp: 12
  ccp: 3
  cctv: 3
  fall_photos: 4
  houses: 6
  imagenet_samples: 4

videos:
  urfall: {share: 5, runs: 150}
  gmdcsa: {share: 1.5, runs: 30}
  biisc: {share: 2, runs: 30}
  florence3d: {share: 1, runs: 30}
  kth: {share: 1.5, runs: 25}
  weizmann: {share: 0.7, runs: 20}

person_threshold: 0.45
lying_sets: [fall_photos, urfall, gmdcsa]

# About an hour of one core. The detector of edge.yaml sees four times as many samples.
schedules:
  part_teacher: {steps: 200, batch: 16, rate: 0.001}
  detector: {steps: 1900, batch: 16, rate: 0.0015}
  scene_flow: {steps: 1350, batch: 18, rate: 0.005, decay: 0.01}
  warp: {steps: 120, batch: 8, rate: 0.002, decay: 0.0}
  person_flow: {steps: 2800, batch: 48, rate: 0.005, decay: 0.01}
