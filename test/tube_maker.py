"""Tiny copies of JHMDB and UCF101-24, laid out as their authors distribute them."""

import av
import numpy as np
from scipy.io import savemat

import painted
from oad_models.data.tube_sets.jhmdb import CLASSES

FRAMES = 8
# Clip n of each class is tested by split n. Clip 4 never is.
TAKES = (1, 2, 3, 4)


def write_avi(path, images):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=30)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        for rgb in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode())


def write_mat(path, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, variables, do_compression=True)


def jhmdb_name(kind, take):
    return f"Film{take}_{kind}_{kind}_f_cm_np1_fr_med_0"


def write_jhmdb(folder):
    """In every clip, painted.PERSON waves. There are both masks and boxes.csv."""
    x1, y1, x2, y2 = painted.PERSON
    masks = np.zeros((240, 320, FRAMES), np.uint8)
    masks[y1:y2, x1:x2] = 1
    write_mat(folder / "mask.mat", part_mask=masks)
    write_avi(folder / "clip.avi", [painted.scene([(painted.PERSON, "wave")])] * FRAMES)
    files, rows = {}, ["action,video,frame,x1,y1,x2,y2"]
    video, mask = (folder / "clip.avi").read_bytes(), (folder / "mask.mat").read_bytes()
    for kind in CLASSES:
        for take in TAKES:
            name = jhmdb_name(kind, take)
            files[f"ReCompress_Videos/{kind}/{name}.avi"] = video
            files[f"puppet_mask/{kind}/{name}/puppet_mask.mat"] = mask
            rows += [f"{kind},{name},{frame},{x1},{y1},{x2},{y2}" for frame in range(FRAMES)]
        for split in (1, 2, 3):
            lines = [f"{jhmdb_name(kind, take)}.avi {1 + (take == split)}\n" for take in TAKES]
            files[f"splits/{kind}_test_split{split}.txt"] = "".join(lines).encode()
    files["boxes.csv"] = "\n".join(rows).encode()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def ucf_tube(first=3, last=6, box=(201, 101, 100, 120), number=3):
    boxes = np.tile(np.array(box, np.uint8 if max(box) < 256 else float), (last - first + 1, 1))
    return {"ef": last, "sf": first, "class": number, "boxes": boxes}


def ucf_entry(name, *tubes, length=FRAMES):
    return {"num_imgs": length, "name": name, "tubes": _struct_array(tubes or [ucf_tube()])}


def write_ucf24(folder, entries, tested, size=(320, 240)):
    write_mat(folder / "finalAnnots.mat", annot=_struct_array(entries))
    (folder / "testlist01.txt").write_text("".join(f"{name}\n" for name in tested))
    for entry in entries:
        write_avi(folder / f"{entry['name']}.avi", [painted.scene(size=size)] * FRAMES)
    return folder


def _struct_array(structs):
    return np.array([tuple(each.values()) for each in structs], [(key, "O") for key in structs[0]])
