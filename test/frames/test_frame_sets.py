"""The readers of features and of THUMOS14's own files."""

import json
import pickle
import zipfile
from fractions import Fraction

import numpy as np
import pytest

from oad_models import OadError
from oad_models.data.faults import Faults
from oad_models.data.frame_sets import thumos14
from oad_models.data.frame_sets.arrays import read_pickle
from oad_models.data.frame_sets.features import read_features
from oad_models.data.frame_sets.listing import read_listing
from oad_models.data.frame_sets.thumos14 import read_thumos14

BOTH = ("test", "train")


def faults_of(read, *arguments):
    with pytest.raises(OadError) as raised:
        read(*arguments)
    return str(raised.value)


def test_folders_and_pickles_give_the_same_videos(folders, pickles):
    first, second = (read_features("thumos14", root, BOTH) for root in (folders, pickles))
    assert first.classes == second.classes == ("Golf", "Dive")
    assert (first.features, second.features) == (("rgb_net", "flow_net"), ("tsn_v2",))
    assert isinstance(first.videos[0].streams[0], np.memmap)
    assert [len(part) for part in first.held_out()] == [4, 1]
    for one, other in zip(first.videos, second.videos):
        stored, steps = (
            np.load(folders / "target_perframe" / f"{one.name}.npy"),
            np.arange(len(one)),
        )
        np.testing.assert_array_equal(one.rows(steps), other.rows(steps))
        for video in (one, other):
            np.testing.assert_array_equal(np.c_[video.targets, video.ambiguous], stored[:, 1:])


def test_hdd_has_a_class_index_for_each_step(folders):
    expected = read_features("thumos14", folders, BOTH).videos[0].targets
    (folders / "target_perframe").rename(folders / "target")
    for path in (folders / "target").iterdir():
        np.save(path, np.load(path).argmax(axis=1))
    section = json.loads((folders / "data_info.json").read_text())["THUMOS"]
    assert "has no section HDD" in faults_of(read_features, "hdd", folders, BOTH)
    (folders / "data_info.json").write_text(json.dumps({"HDD": section}))
    assert (read_features("hdd", folders, BOTH, ["flow_net"]).videos[0].targets == expected).all()
    np.save(folders / "target" / "val_2", [0, 1, 4])
    assert "val_2.npy: row 2: unknown class 4" in faults_of(read_features, "hdd", folders, BOTH)


def test_every_fault_in_the_folders_is_reported_at_once(folders):
    def change(name, edit):
        np.save(folders / name, edit(np.load(folders / name)))

    (folders / "rgb_net/test_1.npy").unlink()
    change("flow_net/val_0.npy", lambda rows: rows[1:])
    change("flow_net/val_1.npy", lambda rows: rows[:, :1])
    change("rgb_net/val_2.npy", lambda rows: np.where(np.c_[: len(rows)] == 3, np.nan, rows))
    change("target_perframe/val_3.npy", lambda rows: rows[:, :3])
    change("target_perframe/val_4.npy", lambda rows: rows / 2)
    (folders / "rgb_net/val_4.npy").write_bytes((folders / "rgb_net/val_4.npy").read_bytes()[:200])
    message = faults_of(read_features, "thumos14", folders, BOTH)
    for fault in (
        "7 faults",
        "rgb_net/test_1.npy: No such file",
        "flow_net/val_0.npy: it has",
        "flow_net/val_1.npy: it has 1 features a step, but earlier videos have 2",
        "rgb_net/val_2.npy: row 3: a feature is not finite",
        ", 3), but 4 classes are listed",
        "target_perframe/val_4.npy: row 0: a target is neither 0 nor 1",
        "rgb_net/val_4.npy: it is not a whole .npy file",
    ):
        assert fault in message


def test_a_choice_of_features_is_left_to_the_user(folders):
    (folders / "rgb_other").symlink_to(folders / "rgb_net")
    assert "flow_net, rgb_net, rgb_other" in faults_of(read_features, "thumos14", folders, BOTH)
    assert "lacks the features tsn" in faults_of(read_features, "thumos14", folders, BOTH, ["tsn"])


@pytest.mark.parametrize("protocol", range(2, 6))
def test_pickled_arrays_are_read_in_every_protocol(tmp_path, protocol):
    stored = {"rows": np.arange(6.0).reshape(2, 3).T, "length": np.int64(3)}
    (tmp_path / "arrays").write_bytes(pickle.dumps(stored, protocol))
    np.testing.assert_equal(read_pickle(tmp_path / "arrays", Faults()), stored)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"test_0": Fraction(1, 2)}, "it names fractions.Fraction"),
        ({"test_0": np.array([None])}, "it holds an array of object"),
        ({}, "['test_1']['anno']: it is missing"),
    ],
)
def test_a_pickle_of_anything_else_is_refused(pickles, content, message):
    (pickles / "thumos_test_anno.pickle").write_bytes(pickle.dumps(content))
    assert message in faults_of(read_features, "thumos14", pickles, BOTH)


@pytest.mark.parametrize(
    "golf", ["video_val_1  1.0 1.9\n", "\ufeff\r\nVIDEO_val_1\t1\t1.9\r\n", '"video_val_1";1;1.9;']
)
def test_a_step_takes_the_labels_of_its_middle(videos, golf):
    (videos / "val_labels/annotation/Golf_val.txt").write_bytes(golf.encode())
    data = read_thumos14(videos, BOTH, 0.32)
    (video,) = data.videos
    assert (data.classes, video.path.name) == (("Golf", "Dive"), "video_val_1.mp4")
    assert (video.targets @ [1, 2]).tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 0, 2, 2, 2]
    assert np.flatnonzero(video.ambiguous).tolist() == [6]


def test_every_fault_in_the_annotations_is_reported_by_file_and_line(videos):
    labels = videos / "val_labels/annotation"
    rows = "video_val_1 1 2", "video_val_1 1,5 2,5", "video_val_1 3 2", "video_val_9 1 2"
    (labels / "Golf_val.txt").write_text("\n".join(rows))
    (labels / "Dive_val.txt").rename(labels / "Diving_val.txt")
    (videos / "video_test_1.mp4").write_bytes(b"no video")
    message = faults_of(read_thumos14, videos, BOTH, 0.32)
    for fault in (
        "6 faults",
        "Golf_val.txt:2: expected a video, a start and an end",
        "Golf_val.txt:3: the end 2 is not after the start 3",
        "Golf_val.txt:4: the video video_val_9.mp4 is missing",
        "Diving_val.txt: unknown class 'Diving'",
        "Dive_val.txt: No such file",
        "video_test_1.mp4 is not a video",
    ):
        assert fault in message


def test_a_span_after_the_videos_end_is_only_a_warning(videos, caplog):
    (videos / "val_labels/annotation/Golf_val.txt").write_text("\nvideo_val_1 50 60")
    assert not read_thumos14(videos, BOTH, 0.32).videos[0].targets[:, 0].any()
    assert "Golf_val.txt:2: video_val_1 ends at 4.0 s" in caplog.text


@pytest.mark.parametrize(("split", "part"), thumos14.PARTS.items())
def test_the_real_annotations_agree_with_oadtrs_targets(shared_data, tmp_path, split, part):
    folder, faults = shared_data("formats") / "thumos14", Faults()
    with zipfile.ZipFile(folder / "oadtr/anno_thumos.zip") as archive:
        archive.extract(f"thumos_{part}_anno.pickle", tmp_path)
    theirs = read_pickle(tmp_path / f"thumos_{part}_anno.pickle", faults)
    listing, classes = read_listing(folder / "oadtr", "thumos14"), thumos14.CLASSES
    spans = thumos14.read_spans(folder / f"thumos14-{part}-annotations", classes, split, faults)
    assert (len(faults), listing.classes, set(spans)) == (0, classes, set(listing.videos[split]))
    agreements, cliff, dive = [], classes.index("CliffDiving"), classes.index("Diving")
    for name, entry in theirs.items():
        # Their step is six frames, and they keep one label of each. Rates are not recorded.
        choices, label = [], entry["anno"].argmax(axis=1)
        for fps in (25, 29.97, 30, 50, 60):
            targets, ambiguous = thumos14.step_targets(spans[name], classes, len(label), 6 / fps)
            assert targets[targets[:, cliff], dive].all()
            ours = np.c_[~targets.any(axis=1) & ~ambiguous, targets, ambiguous]
            choices.append(ours[np.arange(len(label)), label])
        agreements.append(max(choices, key=np.sum))
    print(f"{split}: {np.concatenate(agreements).mean():.2%} of steps agree")
    assert np.concatenate(agreements).mean() > 0.97
