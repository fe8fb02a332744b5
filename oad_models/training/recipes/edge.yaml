# The default model, sized for two CPU cores. See docs/training.md.
preset: edge
most_stills: 2500  # from each set

# How often ACDnet draws from each set of photos.
photos:
  har: 30
  flickr8k: 22
  lsp: 12
  ccp: 3
  cctv: 3
  fall_photos: 4
  houses: 6
  imagenet_samples: 4

# For ACDnet: how often it draws from each set of video, and how many runs of four frames it takes.
# For Colar: how often it draws the set's tracks, and how many retakes each clip gets.
videos:
  jhmdb: {share: 5, runs: 200, track_share: 17, takes: 4}
  urfall: {share: 5, runs: 150, track_share: 9, takes: 12}
  gmdcsa: {share: 1.5, runs: 30, track_share: 3, takes: 10}
  biisc: {share: 2, runs: 30, track_share: 14, takes: 2}
  florence3d: {share: 1, runs: 30, track_share: 9, takes: 6}
  kth: {share: 1.5, runs: 25, track_share: 4, takes: 1}
  weizmann: {share: 0.7, runs: 20, track_share: 3, takes: 5}

postures: {track_share: 11, count: 1300}
puppets: {track_share: 35, count: 4000}

# The thresholds here are where the search on the validation clips starts.
person_threshold: 0.45
actions:
  - {name: wave, threshold: 0.75, start_after: 0.2, end_after: 0.6}
  - {name: clap, threshold: 0.6, start_after: 0.3, end_after: 0.6}
  - {name: walk, threshold: 0.6, start_after: 0.3, end_after: 0.7, release: 0.4}
  - {name: run, threshold: 0.6, start_after: 0.1, end_after: 0.5, release: 0.4}
  - {name: sit_down, threshold: 0.6, momentary: true}
  - {name: stand_up, threshold: 0.6, momentary: true}
  - {name: pick_up, threshold: 0.6, momentary: true}
  - {name: fall, threshold: 0.7, start_after: 0.3, momentary: true}
  - {name: lying, threshold: 0.6, start_after: 0.4, end_after: 1.0, release: 0.4}

# In these sets, the box teacher also looks at turned views, to find people who lie down.
lying_sets: [fall_photos, urfall, gmdcsa]

schedules:
  part_teacher: {steps: 234, batch: 16, rate: 0.001}
  detector: {steps: 7500, batch: 16, rate: 0.0015}
  scene_flow: {steps: 5500, batch: 18, rate: 0.005, decay: 0.01}
  warp: {steps: 380, batch: 8, rate: 0.002, decay: 0.0}
  person_flow: {steps: 6900, batch: 48, rate: 0.005, decay: 0.01}
  colar: {steps: 7600, batch: 32, rate: 0.004, decay: 0.1}
