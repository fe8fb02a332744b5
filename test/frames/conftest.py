"""Tiny data sets in the field's layouts, in which the features or the colour show the class."""

import json
import pickle

import numpy as np
import pytest

from oad_ros.video_writer import new_video

COLUMNS = ["Background", "Golf", "Dive", "Ambiguous"]
SPLITS = {"train": [f"val_{index}" for index in range(5)], "test": ["test_0", "test_1"]}


def made_up(name):
    """Colour features, flow features and one-hot targets."""
    rng = np.random.default_rng(list(name.encode()))
    labels = np.repeat([0, 1, 0, 3, 2, 0], rng.integers(4, 9, 6))
    targets = np.eye(4)[labels]
    rgb = 2 * targets + rng.normal(0, 0.2, targets.shape)
    return rgb.astype(np.float32), rng.normal(size=(len(labels), 2)).astype(np.float32), targets


def write_listing(folder, key="THUMOS", field="class_index"):
    folder.mkdir()
    section = {field: COLUMNS, **{f"{part}_session_set": SPLITS[part] for part in SPLITS}}
    (folder / "data_info.json").write_text(json.dumps({key: section}))


@pytest.fixture
def folders(tmp_path):
    """LSTR's layout."""
    root = tmp_path / "folders"
    write_listing(root, field="class_names")
    for name in SPLITS["train"] + SPLITS["test"]:
        for folder, array in zip(("rgb_net", "flow_net", "target_perframe"), made_up(name)):
            (root / folder).mkdir(exist_ok=True)
            np.save(root / folder / name, array)
    return root


@pytest.fixture
def pickles(tmp_path):
    """OadTR's and Colar's layout."""
    root = tmp_path / "pickles"
    write_listing(root)
    for part, names in zip(("val", "test"), SPLITS.values()):
        arrays = {name: made_up(name) for name in names}
        features = {name: {"rgb": rgb, "flow": flow} for name, (rgb, flow, _) in arrays.items()}
        targets = {name: {"anno": each[2]} for name, each in arrays.items()}
        (root / f"thumos_all_feature_{part}_tsn_v2.pickle").write_bytes(pickle.dumps(features))
        (root / f"thumos_{part}_anno.pickle").write_bytes(pickle.dumps(targets))
    return root


@pytest.fixture
def videos(tmp_path):
    """THUMOS14's own layout. Each video is 4 s at 10 Hz: grey, red Golf, grey, blue Dive."""
    root = tmp_path / "thumos"
    for part in ("val", "test"):
        labels, name = root / f"{part}_labels" / "annotation", f"video_{part}_1"
        labels.mkdir(parents=True)
        (labels / f"Golf_{part}.txt").write_text(f"{name}  1.0 1.9\n")
        (labels / f"Dive_{part}.txt").write_text(f"{name}  2.9 4.0\n")
        (labels / f"Ambiguous_{part}.txt").write_text(f"{name}  1.9 2.2\n")
        with new_video(root / f"{name}.mp4") as writer:
            for index in range(40):
                colour = [(90, 90, 90), (250, 0, 0), (90, 90, 90), (0, 0, 250)][index // 10]
                writer.write(np.full((32, 48, 3), colour, np.uint8), index / 10)
    (root / "detclasslist.txt").write_text("33 Golf\r\n26 Dive\r\n")
    return root
