import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from oad_models import OadError
from oad_models.data.tubes import TubeClip
from oad_models.training.paper.samples import Samples, evenly

CPU = torch.device("cpu")


def prepared(tubes, sizes, folder, augment=False, per_clip=4):
    samples = Samples(tubes.train, tubes.classes, per_clip, sizes, augment, folder / "frames")
    samples.prepare(jobs=2)
    torch.manual_seed(0)
    return samples


def frame_number(image):
    left = int((image[0] > 128).any(0).nonzero()[0]) * 128 / image.shape[-1]
    return round((left - 8) / 4)


@given(st.integers(1, 300), st.integers(1, 20))
def test_even_sampling_spans_the_clip_without_repeats(length, count):
    chosen = evenly(range(length), count)
    gaps = [later - earlier for earlier, later in zip(chosen, chosen[1:])] or [1]
    assert len(chosen) == min(length, count)
    assert min(gaps) >= 1 and max(gaps) - min(gaps) <= 1
    assert chosen[0] == 0 and (count == 1 or chosen[-1] == length - 1)


def test_a_sample_is_a_labelled_frame_with_two_key_frames_before_it(tubes, narrow, tmp_path):
    batch = prepared(tubes, narrow("rfcn"), tmp_path).draw(60, CPU)
    drawn = [[frame_number(image) for image in images] for images in batch.images]
    assert {current for _, _, current in drawn} == {2, 5, 8, 11}
    assert {current - key for _, key, current in drawn} == {0, 1, 2, 3}
    assert all(earlier == max(key - 3, 0) for earlier, key, _ in drawn)
    assert torch.equal(batch.apart, torch.tensor(drawn).diff() > 0)
    for (_, _, current), target in zip(drawn, batch.targets):
        (left, top, _, _), label = target["boxes"][0].tolist(), target["labels"].item()
        assert left == pytest.approx((8 + 4 * current) * 100 / 128)
        assert top == pytest.approx({1: 10, 2: 40}[label] * 100 / 96)


def test_augmentation_changes_the_three_frames_and_the_box_alike(tubes, narrow, tmp_path):
    # A plain detector's three frames are one and the same.
    sizes = narrow("rfcn", approximation=False, memory=False)
    batch = prepared(tubes, sizes, tmp_path, augment=True, per_clip=1).draw(30, CPU)
    assert (batch.images == batch.images[:, :1]).all()
    assert len({tuple(target["boxes"].flatten().tolist()) for target in batch.targets}) > 15
    for images, target in zip(batch.images, batch.targets):
        vivid = images[2].amax(0) - images[2].amin(0) > 40
        left, top, right, bottom = target["boxes"][0].round().int().tolist()
        assert vivid[top:bottom, left:right].float().mean() > 0.8


def test_a_video_is_decoded_once_even_across_runs(tubes, narrow, tmp_path, monkeypatch):
    first = prepared(tubes, narrow("rfcn"), tmp_path).draw(3, CPU)
    monkeypatch.delattr(TubeClip, "frames")
    assert torch.equal(prepared(tubes, narrow("rfcn"), tmp_path).draw(3, CPU).images, first.images)


def test_a_damaged_store_is_named(tubes, narrow, tmp_path):
    samples = prepared(tubes, narrow("rfcn"), tmp_path)
    for path in tmp_path.glob("frames/*"):
        path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(OadError, match=r"\.zip is damaged"):
        samples.draw(1, CPU)
