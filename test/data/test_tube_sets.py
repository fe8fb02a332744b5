"""The readers of JHMDB and UCF101-24."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import painted
import tube_maker as maker
from oad_models import OadError
from oad_models.data.faults import Faults
from oad_models.data.tube_sets import jhmdb, read_tube_set, ucf24
from oad_models.data.tube_sets.checks import measure_clip
from oad_models.data.tube_sets.jhmdb_boxes import read_mask_boxes
from oad_models.data.tubes import Tube, TubeClip, TubeSet

BIKING = [f"Biking/v_Biking_g0{group}_c01" for group in range(1, 10)]


@pytest.fixture
def folder(tmp_path):
    return maker.write_jhmdb(tmp_path / "JHMDB")


def faults_of(benchmark, folder):
    with pytest.raises(OadError) as caught:
        read_tube_set(benchmark, folder)
    return [line.strip().replace(f"{folder}/", "") for line in str(caught.value).splitlines()[1:]]


def edit(path, changes):
    lines = path.read_text().splitlines()
    path.write_text("\n".join(changes.get(n, line) for n, line in enumerate(lines, 1)))


def contents(tube_set):
    halves = tube_set.train, tube_set.test
    return [[(c.name, c.length, c.tubes[0].boxes.tolist()) for c in half] for half in halves]


def test_jhmdb_reads_the_same_from_masks_and_from_the_table(folder):
    from_table = read_tube_set("jhmdb2", folder)
    (folder / "boxes.csv").unlink()
    (folder / "ReCompress_Videos").rename(folder / "JHMDB_video")
    (folder / "splits" / "._wave_test_split2.txt").write_bytes(b"\0\5\26\7")  # from a Mac
    from_masks = read_tube_set("jhmdb2", folder.parent)
    assert contents(from_masks) == contents(from_table)
    assert [clip.group for clip in from_masks.test] == [f"film2_{k}" for k in jhmdb.CLASSES]
    assert [clip.group for clip in from_masks.untested] == [f"film4_{k}" for k in jhmdb.CLASSES]
    boxes, actions = from_masks.test[-1].boxes_at(7)
    assert (boxes.tolist(), actions) == ([list(painted.PERSON)], ["wave"])
    assert [rgb.shape for rgb in from_masks.test[0].frames()] == [(240, 320, 3)] * maker.FRAMES


def test_files_from_a_spreadsheet_read_the_same(folder):
    clean = contents(read_tube_set("jhmdb1", folder))
    table, split = folder / "boxes.csv", folder / "splits" / "wave_test_split1.txt"
    header, *rows = table.read_text().replace(",", ";").splitlines()
    table.write_bytes("\r\n".join(["Boxes", header.upper(), ";;;", *rows[::-1]]).encode("utf-16"))
    split.write_bytes(
        split.read_text().replace(" ", "\t").replace("\n", "\r\n\r\n").encode("utf-8-sig")
    )
    assert contents(read_tube_set("jhmdb1", folder)) == clean


def test_all_of_jhmdbs_faults_are_named_by_line(folder):
    name, videos = maker.jhmdb_name("brush_hair", 1), folder / "ReCompress_Videos"
    edit(
        folder / "boxes.csv",
        {
            2: f"brush_hair,{name},0,10,10,330,50",
            3: f"brush_hair,{name},1,10,10,10,50",
            4: f"brush_hair,{name},2,10,10,nan,50",
            7: f"brush_hair,{name},5,1,2,3",
            8: f"brush_hair,{name},6,1,2,x,4",
            9: f"dance,{name},7,1,2,3,4",
            10: f"brush_hair,{name},0,1,2,3,4",
        },
    )
    edit(folder / "splits" / "catch_test_split1.txt", {2: "clip.avi 3", 3: "new.avi 1"})
    (folder / "splits" / "dance_test_split1.txt").write_text("clip.avi 1")
    (folder / "splits" / "golf_test_split3.txt").unlink()
    maker.write_avi(videos / "run" / f"{maker.jhmdb_name('run', 2)}.avi", [painted.scene()] * 5)
    expected = [
        ("splits/dance_test_split1.txt:", "unknown class 'dance'"),
        ("splits/catch_test_split1.txt:2:", "1 (train) or 2 (test)"),
        ("splits/golf_test_split3.txt:", "No such file"),
        ("boxes.csv:7:", "a value for each"),
        ("boxes.csv:8:", "four corners"),
        ("boxes.csv:9:", "unknown class 'dance'"),
        ("boxes.csv:10:", "has a box already"),
        ("boxes.csv:2:", "10, 10, 330, 50 is outside the 320 x 240 image"),
        ("boxes.csv:3:", "has no area"),
        ("boxes.csv:4:", "outside"),
        ("boxes.csv:11:", "no box for frame 0"),
        ("splits/catch_test_split1.txt:3:", "new has no boxes"),
        ("splits/catch_test_split1.txt:3:", "new.avi does not exist"),
        ("splits/run_test_split1.txt:2:", "has 5 frames, but 8 are labelled"),
    ]
    found = faults_of("jhmdb1", folder)
    assert [line.split()[0] for line in found] == [place for place, _ in expected]
    assert [line for line, (_, cause) in zip(found, expected) if cause not in line] == []


def test_a_clip_that_one_split_lacks_is_not_taken_for_untested(folder):
    edit(folder / "splits" / "sit_test_split3.txt", {3: ""})
    (fault,) = faults_of("jhmdb1", folder)
    assert fault.endswith(f":3: {maker.jhmdb_name('sit', 3)} is not in sit_test_split3.txt")


def test_bad_masks_are_named(folder):
    (folder / "boxes.csv").unlink()
    paths = sorted(folder.glob("puppet_mask/catch/*/*.mat"))
    paths[0].unlink()
    paths[1].write_bytes(paths[1].read_bytes()[:200])
    maker.write_mat(paths[2], part_mask=np.ones((320, 240, 8), np.uint8))
    maker.write_mat(paths[3], part_mask=np.ones((240, 320, 3), np.uint8) * [1, 0, 1])
    causes = [": No such file", ": it is not a MATLAB", ": part_mask must be", ":2: this frame's"]
    for line, path, cause in zip(faults_of("jhmdb1", folder), paths, causes, strict=True):
        assert line.startswith(f"{path.relative_to(folder)}{cause}")


def test_only_the_first_faults_are_listed(folder):
    shutil.rmtree(folder / "ReCompress_Videos")
    assert faults_of("jhmdb1", folder)[20:] == ["and 64 more"]


@pytest.mark.parametrize(
    ("benchmark", "name", "message"),
    [
        ("jhmdb4", ".", "choose from"),
        ("ucf24", ".", "no finalAnnots"),
        ("jhmdb1", "x", "not exist"),
    ],
)
def test_a_wrong_name_or_folder_is_refused(tmp_path, benchmark, name, message):
    with pytest.raises(OadError, match=message):
        read_tube_set(benchmark, tmp_path / name)


def test_ucf24_counts_from_zero_and_scales_to_the_video(tmp_path):
    two = maker.ucf_entry(BIKING[0], maker.ucf_tube(), maker.ucf_tube(6, 6, (1, 1, 321, 240)))
    entries = [two, maker.ucf_entry(BIKING[7], length=10)]
    maker.write_ucf24(tmp_path / "set", entries, BIKING[:1], size=(160, 120))
    (tmp_path / "set" / f"{BIKING[7]}.avi").rename(tmp_path / "set" / "v_Biking_g08_c01.avi")
    tube_set = read_tube_set("ucf24", tmp_path)
    (test,), (train,) = tube_set.test, tube_set.train
    assert [len(test.boxes_at(frame)[0]) for frame in range(8)] == [0, 0, 1, 1, 1, 2, 0, 0]
    assert test.boxes_at(5)[0].tolist() == [[100, 50, 150, 110], [0, 0, 160, 120]]
    assert (train.group, train.action, len(list(train.frames()))) == ("v_Biking_g08", "Biking", 10)


def test_all_of_ucf24s_faults_are_named_by_entry(tmp_path):
    tubes = {
        "tube 1: on frame 3, the box with corners 299, 0, 349, 50 is": {"box": (300, 1, 50, 50)},
        "tube 1: frames 3 to 9 are not within the video's 8": {"last": 9},
        "tube 1: unknown class 25": {"number": 25},
        "tube 1: class 6 is Diving, not Biking": {"number": 6},
        "tube 1: sf must be a whole number from 1 up": {"first": 0},
        "tube 1: frames 3 to 6 need 4 numbers each": {"box": (1, 2, 3)},
    }
    entries = [maker.ucf_entry(n, maker.ucf_tube(**t)) for n, t in zip(BIKING, tubes.values())]
    entries += map(maker.ucf_entry, ["Yoga/v_Yoga_g01_c01", BIKING[0], BIKING[6]])
    maker.write_ucf24(tmp_path, entries, [BIKING[0], BIKING[8], "what"])
    (tmp_path / f"{BIKING[6]}.avi").unlink()
    places = [f"finalAnnots.mat:{n}:" for n in range(1, 9)]
    places += ["testlist01.txt:2:", "testlist01.txt:3:", "finalAnnots.mat:9:"]
    causes = [*tubes, "class 'Yoga'", "entry 1 too", "is not in", "expected a name", "not exist"]
    for line, place, cause in zip(faults_of("ucf24", tmp_path), places, causes, strict=True):
        assert line.startswith(place) and cause in line


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), max_size=60))
def test_held_out_keeps_groups_whole_and_every_class_to_fit_on(labels):
    clips = [
        TubeClip(str(n), Path(), 30, 1, (1, 1), f"{kind}{group}", (Tube(kind, 0, np.ones((1, 4))),))
        for n, (kind, group) in enumerate(labels)
    ]
    fit, val = TubeSet("", (), clips, [], [], None).held_out()
    assert Counter(fit + val) == Counter(clips)
    assert not {clip.group for clip in fit} & {clip.group for clip in val}
    groups = Counter(kind for kind, _ in set(labels))
    assert {clip.action for clip in fit} == set(groups)
    assert {clip.action for clip in val} == {kind for kind in groups if groups[kind] > 1}
    assert set(TubeSet("", (), clips[::-1], [], [], None).held_out()[1]) == set(val)


def test_the_real_jhmdb(shared_data):
    folder = shared_data("jhmdb")
    tube_set = read_tube_set("jhmdb1", folder)
    fit, val = tube_set.held_out()
    assert list(map(len, (fit, val, tube_set.test, tube_set.untested))) == [513, 147, 268, 364]
    assert {clip.action for clip in fit} == {clip.action for clip in val} == set(jhmdb.CLASSES)
    assert not {clip.group for clip in fit} & {clip.group for clip in val}
    clips = {(clip.action, clip.name): clip for clip in tube_set.train + tube_set.test}
    assert sum(clip.length for clip in clips.values()) == 31838
    sampled = [("wave", path.name) for path in (folder / "puppet_mask" / "wave").iterdir()]
    from_masks = read_mask_boxes(folder / "puppet_mask", sampled, Faults())
    assert len(from_masks) == 5
    for key, boxes in from_masks.items():
        np.testing.assert_array_equal(boxes, clips[key].tubes[0].boxes)


def test_the_real_ucf24_lacks_only_videos(shared_data):
    folder, faults = shared_data("formats") / "ucf24", Faults()
    entries = ucf24.read_annotations(folder / "finalAnnots.mat", faults)
    assert (len(entries), sum(len(tubes) for *_, tubes in entries.values())) == (3194, 4458)
    tube = entries["v_Basketball_g01_c01"][2][0]
    assert (tube.first, tube.end, tube.boxes[0].tolist()) == (8, 52, [188, 101, 235, 179])
    for video in folder.glob("*.avi"):
        _, length, tubes = entries[video.stem]
        assert measure_clip(video, length, "", tubes, (video, 1), faults).length == length
    assert not faults
    with pytest.raises(OadError, match=f"{3194 - 9} faults"):
        read_tube_set("ucf24", folder)
