import codecs
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import torch

from oad_models import OadError, bundle
from oad_models.training import part_teacher, public_sets, recipe, recipe_files, systems
from oad_models.training.loop import Schedule
from oad_ros.commands import main


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("preset: edge", "preset: egde", "preset: unknown name 'egde'"),
        ("preset: edge", "system: robt", "system: 'robt' is none of robot, "),
        ("preset: edge", "preset: edge\nsystem: people", "jhmdb: track_share: no such field"),
        ("  har:", "  hair:", "photos: unknown name 'hair'"),
        ("[fall_photos,", "[fall,", "lying_sets: unknown name 'fall'"),
        ("name: clap", "name: dance", "actions: unknown name 'dance'"),
        ("name: clap", "name: wave", "actions: two have the same name"),
        ("  warp:", "  # warp:", "schedules: 'warp' is missing"),
        ("batch: 16", "batch: many", "part_teacher: batch"),
        ("steps: 380", "steps: 0", "warp: steps"),
        ("rate: 0.002", "rate: .nan", "warp: rate"),
        ("decay: 0.1", "optimiser: lion", "colar: optimiser"),
        ("decay: 0.1", "drops: [-1]", "colar: drops"),
        ("most_stills", "most_still", "most_still: no such field"),
        ("preset: edge", "preset: [", "cannot read"),
    ],
)
def test_a_wrong_recipe_is_refused_in_one_line(tmp_path, right, wrong, cause):
    path = tmp_path / "recipe.yaml"
    path.write_text(recipe.DEFAULT.read_text().replace(right, wrong))
    with pytest.raises(OadError, match=cause) as raised:
        systems.read_recipe(str(path))
    assert "\n" not in str(raised.value) and str(path) in str(raised.value)


def test_a_recipe_saved_on_windows_is_the_same(tmp_path):
    path = tmp_path / "recipe.yaml"
    text = recipe.DEFAULT.read_bytes().replace(b"\n", b"\r\n").replace(b"0.001}", b"1e-3}")
    path.write_bytes(codecs.BOM_UTF8 + text)
    assert recipe.read(path) == recipe.read(recipe.DEFAULT)


@pytest.mark.parametrize("name", recipe_files.built_in())
def test_every_built_in_recipe_is_valid(name):
    system, read = systems.read_recipe(name)
    assert type(read) is sys.modules[systems.SYSTEMS[system]].Recipe


def test_the_people_recipe_sees_nothing_of_jhmdb():
    assert "jhmdb" not in repr(systems.read_recipe("people"))


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, where it may not download, and gives its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(public_sets, "fetch_sources", None)

    def run(*options):
        code = main(["train", "data", "--out", "new", "--device", "cpu", *options])
        return capsys.readouterr().err if code else None

    return run


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--recipe", "egde"], "none of the built-in ones: " + ", ".join(recipe_files.built_in())),
        (["--recipe", "edge"], "florence3d is missing"),
        (["--recipe", "people"], "florence3d is missing"),
        (["--recipe", "edge", "--out", "."], "already exists"),
        (["--recipe", "edge", "--benchmark", "jhmdb1"], "--benchmark does not apply"),
        (["--recipe", "edge", "--perception", "none"], "none is not a model bundle"),
        (["--recipe", "acdnet-jhmdb", "--perception", str(bundle.DEFAULT)], "does not apply"),
    ],
)
def test_a_mistake_stops_training_before_it_starts(train, tmp_path, options, cause):
    assert cause in train(*options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["biisc", "ccp", "florence3d"])
def test_an_empty_set_is_found_before_any_download(train, tmp_path, name):
    (tmp_path / "data" / name).mkdir(parents=True)
    assert f"data/{name} " in train("--recipe", "edge")
    assert not (tmp_path / "new.work").exists()


@dataclass(frozen=True)
class Recipe:
    benchmark: str


@pytest.fixture
def toy_system(train, tmp_path, monkeypatch):
    """A system that caches its benchmark's name, and then fails on the benchmark `bad`."""

    def cache(recipe, run):
        with (run.work / "cache").open("a") as file:
            file.write(recipe.benchmark)
        if recipe.benchmark == "bad":
            raise OadError("bad data")

    monkeypatch.setitem(systems.SYSTEMS, "toy", "toy_system")
    monkeypatch.setitem(sys.modules, "toy_system", SimpleNamespace(Recipe=Recipe, train=cache))
    (tmp_path / "toy.yaml").write_text("system: toy\nbenchmark: good\n")
    return lambda *options: train("--recipe", "toy.yaml", *options)


def test_only_a_failed_run_makes_way_for_other_settings(toy_system, tmp_path):
    assert "bad data" in toy_system("--benchmark", "bad")
    assert toy_system() is None
    assert "other settings" in toy_system("--benchmark", "other")
    assert toy_system() is None
    assert (tmp_path / "new.work" / "cache").read_text() == "goodgood"
    assert (tmp_path / "new.work.failed1" / "cache").read_text() == "bad"


def test_a_folder_of_other_files_is_not_taken_to_work_in(toy_system, tmp_path):
    assert "not a run's" in toy_system("--work", ".")
    assert [path.name for path in tmp_path.iterdir()] == ["toy.yaml"]


@pytest.mark.parametrize("labels", ["joints", "masks"])
def test_the_part_teacher_learns_from_joints_or_masks_alone(tmp_path, monkeypatch, labels):
    layers = torch.nn.AdaptiveAvgPool2d(64), torch.nn.Conv2d(3, len(part_teacher.PARTS), 1)
    small = torch.nn.Sequential(*layers)
    small.backbone = torch.nn.Identity()
    monkeypatch.setattr(part_teacher, "PartTeacher", lambda: small)
    atlas = object.__new__(part_teacher.Atlas)
    atlas.device, atlas.aspects = torch.device("cpu"), torch.ones(1)
    atlas.images = torch.zeros(1, 32, 32, 3, dtype=torch.uint8)
    atlas.joints, atlas.masks = torch.zeros(1, 14, 3), torch.zeros(1, 64, 64, dtype=torch.uint8)
    with pytest.raises(OadError, match="no still has joints or a mask"):
        part_teacher.train(atlas, Schedule(2, 2, 0.01), tmp_path / "parts.pt")
    if labels == "joints":
        atlas.joints[0] = torch.linspace(0.1, 1, 14)[:, None]
    else:
        atlas.masks[0, 10:50, 20:40] = 255
    before = layers[1].bias.detach().clone()
    part_teacher.train(atlas, Schedule(2, 2, 0.01), tmp_path / "parts.pt")
    assert (layers[1].bias - before).abs().max() > 0
