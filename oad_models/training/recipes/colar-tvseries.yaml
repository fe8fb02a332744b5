# Colar as published, on TVSeries' two-stream features. docs/colar.md explains each field.
system: frames
benchmark: tvseries

# Folders of .npy files, or the end of a pickle's name. If empty, the features that DATA has.
features: []

head: {channels: 1024, window: 64, exemplars_per_class: 10, beta: 0.3}
consistency: 1
hold_out: false

# That of the authors' code, since the paper gives only its end-to-end schedule.
schedule: {epochs: 7, batch: 128, rate: 0.0003, drop_every: 1, drop: 0.1, decay: 0.0001, clip: 1}
