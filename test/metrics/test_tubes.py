"""Frame-mAP, video-mAP and linking."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, precision_recall_curve

from oad_models import OadError
from oad_models.data.tubes import Tube, TubeClip
from oad_models.metrics.linking import form_tubes
from oad_models.metrics.ranking import all_point_ap
from oad_models.metrics.tubes import link, score_tubes
from oad_models.streaming.boxes import areas, iou

BOX, ELSEWHERE = (0, 0, 10, 10), (50, 50, 60, 60)
CLASSES = ("a", "b")
SEEDS = st.integers(0, 10**6)


def clip_of(*tubes, length=30):
    return TubeClip("clip", Path(), 30, length, (320, 240), "", tubes)


def tube(first, end, box=BOX, action="a"):
    return Tube(action, first, np.tile(np.float32(box), (end - first, 1)))


def track(first, end, box=BOX, score=0.9, id_=0, kind=0):
    return np.array([(frame, id_, kind, score, *box) for frame in range(first, end)], float)


def random_clips(seed, count=4):
    """People crowd each other, and detections are near them in time and space."""
    random = np.random.default_rng(seed)
    clips, detections = [], []
    for _ in range(count):
        tubes, rows = [], [np.zeros((0, 8))]
        for kind in (0, 1, *random.integers(2, size=2)):
            first, corner = random.integers(2, 6), random.uniform(0, 12, 2)
            tubes.append(tube(first, first + 8, (*corner, *corner + 30), CLASSES[kind]))
            for _ in range(random.integers(3)):
                start, end = first + random.integers(-1, 2), first + random.integers(7, 10)
                found = track(start, end, tubes[-1].boxes[0], 0, len(rows), kind)
                found[:, 3] = random.random(len(found))
                found[:, 4:] += random.normal(0, random.uniform(0, 4), (len(found), 4))
                rows.append(found)
        clips.append(clip_of(*tubes, length=15))
        detections.append(np.vstack(rows))
    return clips, detections


def area_under_envelope(precision, recall):
    return np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1]


def coco_outcomes(images, overlaps=None):
    """pycocotools' scores and hits at its ten IoUs, for (truth, [(score, box)]) images."""
    cocoeval = pytest.importorskip("pycocotools.cocoeval")
    truth, found = (pytest.importorskip("pycocotools.coco").COCO() for _ in range(2))
    sides = [[(1, box) for box in boxes] for boxes, _ in images], [rows for _, rows in images]
    for coco, side in zip((truth, found), sides):
        rows = [(image, *row) for image, rows in enumerate(side) for row in rows]
        coco.dataset = {
            "images": [{"id": image} for image in range(len(images))],
            "categories": [{"id": 1}],
            "annotations": [
                {"id": id_, "image_id": image, "category_id": 1, "iscrowd": 0, "score": score}
                | {"bbox": [*box[:2], *(box[2:] - box[:2])], "area": areas(box[None])[0]}
                for id_, (image, score, box) in enumerate(rows, 1)
            ],
        }
        coco.createIndex()
    reference = cocoeval.COCOeval(truth, found, "bbox")
    reference.params.areaRng = reference.params.areaRng[:1]
    if overlaps:
        reference.computeIoU = lambda image, _: overlaps[image]
    reference.evaluate()
    done = [image for image in reference.evalImgs if image]
    return np.hstack([x["dtScores"] for x in done]), np.hstack([x["dtMatches"] for x in done]) > 0


def reference_ap(scores, hits, truths):
    precision, recall, _ = precision_recall_curve(hits, scores) if hits.any() else ([1], [0], 0)
    return area_under_envelope(precision[-2::-1], np.multiply(recall[-2::-1], hits.sum() / truths))


@pytest.mark.parametrize("seed", range(4))
def test_frame_ap_equals_pycocotools_matches_on_scikit_learns_curve(seed):
    clips, detections = random_clips(seed)
    scores = score_tubes(clips, detections, CLASSES)
    for kind, name in enumerate(CLASSES):
        images = [
            (
                [box for box, action in zip(*clip.boxes_at(frame)) if action == name],
                [(row[3], row[4:]) for row in rows if (row[0], row[2]) == (frame, kind)],
            )
            for clip, rows in zip(clips, detections)
            for frame in range(clip.length)
        ]
        confidences, hits = coco_outcomes(images)
        expected = reference_ap(confidences, hits[0], sum(len(boxes) for boxes, _ in images))
        assert 0 < scores.classes[name].frame_ap == pytest.approx(expected)


def tube_iou(rows, truth):
    """As it is defined: the IoU in time, times the mean IoU over the frames in common."""
    ours, theirs = set(rows[:, 0]), set(range(truth.first, truth.end))
    common = [iou(row[None, 4:], truth.boxes[:1])[0, 0] for row in rows if row[0] in theirs]
    return len(common) / len(ours | theirs) * np.mean(common or [0])


@pytest.mark.parametrize("seed", range(4))
def test_video_ap_equals_pycocotools_on_the_definition_of_tube_iou(seed):
    clips, detections = random_clips(seed, 8)
    images, overlaps = [], []
    for clip, rows in zip(clips, detections):
        truth = [each for each in clip.tubes if each.action == "a"]
        tracks = [rows[rows[:, 1] == id_] for id_ in set(rows[rows[:, 2] == 0, 1])]
        tracks.sort(key=lambda each: -each[:, 3].mean())
        images.append(([t.boxes[0] for t in truth], [(t[:, 3].mean(), t[0, 4:]) for t in tracks]))
        overlaps.append(np.array([[tube_iou(each, true) for true in truth] for each in tracks]))
    confidences, hits = coco_outcomes(images, overlaps)
    aps = [reference_ap(confidences, row, sum(len(t) for t, _ in images)) for row in hits]
    found = score_tubes(clips, detections, CLASSES).classes["a"].video_ap
    expected = [aps[0], aps[5], np.mean(aps)]
    assert [found[key] for key in ("0.5", "0.75", "0.5:0.95")] == pytest.approx(expected)
    assert found["0.2"] >= found["0.5"] > 0


@given(st.lists(st.booleans(), min_size=1).filter(any))
def test_ap_equals_scikit_learns_unless_precision_recovers(outcomes):
    hits, scores = np.array(outcomes), -np.arange(len(outcomes), dtype=float)
    ours, plain = all_point_ap(scores, hits, hits.sum()), average_precision_score(hits, scores)
    recovers = (np.diff((np.cumsum(hits) / (1 - scores))[hits]) > 0).any()
    assert ours > plain if recovers else ours == pytest.approx(plain)


def test_equals_padillas_worked_example(shared_data):
    folder = shared_data("formats") / "padilla"

    def rows(kind):
        for frame, path in enumerate(sorted((folder / kind).iterdir())):
            for line in filter(None, path.read_text().splitlines()):
                *score, x, y, width, height = map(float, line.split()[1:])
                yield frame, score, (x, y, x + width + 1, y + height + 1)  # He counts both edges.

    clip = clip_of(*(tube(frame, frame + 1, box) for frame, _, box in rows("groundtruths")))
    found = np.array([(frame, 0, 0, *score, *box) for frame, score, box in rows("detections")])
    assert round(100 * score_tubes([clip], [found], ["a"], frame_iou=0.3).frame_map, 2) == 24.57


def test_boxes_on_frames_without_annotation_are_false_alarms():
    found = np.vstack([track(0, 10, score=0.9), track(10, 20, score=0.8)])
    scores = score_tubes([clip_of(tube(10, 20))], [found], CLASSES)
    assert (scores.frame_map, list(scores.classes)) == (0.5, ["a"])
    assert scores.video_map == {"0.2": 1, "0.5": 1, "0.75": 0, "0.5:0.95": 0.1}


def test_an_actor_with_the_wrong_class_is_still_found():
    found = np.vstack([track(0, 4, kind=1), track(4, 10, ELSEWHERE)])
    scores = score_tubes([clip_of(tube(0, 10))], [found], CLASSES)
    assert (scores.frame_map, scores.actors_found) == (0, 0.4)


@pytest.mark.parametrize("untrimmed", [False, True])
def test_no_detections_score_nothing(untrimmed):
    scores = score_tubes([clip_of(tube(0, 10))], [link(np.zeros((0, 8)))], CLASSES, untrimmed)
    assert {scores.frame_map, scores.actors_found, *scores.video_map.values()} == {0}


def test_a_score_that_is_not_a_number_is_refused():
    with pytest.raises(OadError, match="clip are not all finite"):
        score_tubes([clip_of(tube(0, 10))], [track(0, 10, score=np.nan)], CLASSES)


def test_untrimmed_tracks_are_cut_where_the_score_stays_low():
    found = track(0, 40, score=0.1)
    found[[*range(3, 8), *range(12, 15), *range(25, 35)], 3] = 0.8
    clips = [clip_of(tube(3, 15), tube(25, 35), length=40)]
    assert score_tubes(clips, [found], CLASSES, untrimmed=True).video_map["0.5:0.95"] == 1
    assert score_tubes(clips, [found], CLASSES).video_map["0.5"] == 0


@given(SEEDS, st.booleans())
def test_the_order_of_rows_and_clips_changes_nothing(seed, untrimmed):
    clips, detections = random_clips(seed, 2)
    shuffled = [np.random.default_rng(seed).permutation(rows) for rows in detections]
    expected = score_tubes(clips, detections, CLASSES, untrimmed)
    assert score_tubes(clips[::-1], shuffled[::-1], CLASSES, untrimmed) == expected


def test_linking_keeps_people_and_classes_apart_and_bridges_short_gaps():
    parts = [track(0, 5), track(10, 12), track(18, 20), track(0, 9, kind=1), track(0, 9, ELSEWHERE)]
    ids = np.split(link(np.vstack(parts))[:, 1], np.cumsum([len(part) for part in parts[:-1]]))
    assert [set(each) for each in ids] == [{0}, {0}, {3}, {1}, {2}]


@given(SEEDS)
def test_linking_is_online_and_gives_a_track_one_box_a_frame(seed):
    (rows,) = random_clips(seed, 1)[1]
    early = rows[:, 0] < 7
    linked = link(rows.copy())
    np.testing.assert_array_equal(link(rows[early]), linked[early])
    assert len(form_tubes(linked, cut=False)[0]) == len(rows)
