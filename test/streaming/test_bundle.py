import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import oad_models
from oad_models import OadError, bundle


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(bundle.DEFAULT, tmp_path / "bundle")


def edit(folder, **fields):
    path = folder / bundle.MANIFEST
    path.write_text(json.dumps({**json.loads(path.read_text()), **fields}))


FAULTS = {
    "has no manifest": lambda folder: (folder / bundle.MANIFEST).unlink(),
    "manifest.json is damaged": lambda folder: (folder / bundle.MANIFEST).write_text('{"name'),
    "key.onnx is missing": lambda folder: (folder / "key.onnx").unlink(),
    "does not match its checksum": lambda folder: (folder / bundle.WEIGHTS).write_bytes(b"cut"),
    "format 99.*upgrade": lambda folder: edit(folder, format_version=99, future_field=1),
    "person_threshold": lambda folder: edit(folder, person_threshold=7),
    "does not score 1 actions": lambda folder: edit(folder, actions=[{"name": "wave"}]),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_damaged_or_newer_bundle_is_refused_in_one_line(copy, cause):
    FAULTS[cause](copy)
    with pytest.raises(OadError, match=cause) as raised:
        oad_models.load(copy)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("backend", ["auto", "onnxruntime"])
def test_a_bundle_of_links_loads_as_colcon_installs_it(tmp_path, backend):
    for path in bundle.DEFAULT.iterdir():
        (tmp_path / path.name).symlink_to(path)
    assert not len(oad_models.load(tmp_path, backend).detect(np.zeros((48, 64, 3), np.uint8)))


def test_writing_never_replaces_a_bundle(copy):
    with pytest.raises(OadError, match="already exists"):
        bundle.write(copy, bundle.read(copy).manifest, {})


def test_an_unknown_backend_or_precision_is_named():
    with pytest.raises(OadError, match="unknown backend 'cuda'"):
        oad_models.load(backend="cuda")
    with pytest.raises(OadError, match="no precision 'int3'"):
        oad_models.load(precision="int3")


def test_loading_imports_neither_torch_nor_usage_reporting(root):
    script = (
        "import sys, oad_models; oad_models.load();"
        "print([name for name in ('torch', 'openvino_telemetry') if sys.modules.get(name)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True) == "[]\n"


@pytest.fixture
def hub_file(copy, tmp_path, monkeypatch):
    """The copy's weights are moved to a stand-in for the hub."""
    moved = (copy / bundle.WEIGHTS).rename(tmp_path / "on_the_hub")
    edit(copy, hub={bundle.WEIGHTS: {"repository": "some/model", "file": moved.name}})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(bundle.hub, "download", lambda source: tmp_path / source.file)
    return moved


def test_a_file_on_the_hub_is_fetched_once_and_later_edits_hold(copy, hub_file):
    whole = bundle.read(copy).folder
    assert (whole / bundle.WEIGHTS).read_bytes() == hub_file.read_bytes()
    hub_file.unlink()
    edit(copy, person_threshold=0.9)
    assert oad_models.load(copy).manifest.person_threshold == 0.9
    assert not (copy / bundle.WEIGHTS).exists()


def test_a_file_that_changed_on_the_hub_is_refused(copy, hub_file):
    hub_file.write_bytes(b"other weights")
    with pytest.raises(OadError, match="some/model has changed"):
        bundle.read(copy)
