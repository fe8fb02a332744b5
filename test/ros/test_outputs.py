"""What the node publishes besides events."""

import array
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ament_index_python import get_package_share_directory
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

import painted
from oad_models import EndReason
from oad_ros.images import decode_colour
from oad_ros.msg import ActionEvent, DetectorStatus
from ros.rig import WAVING, Camera, header

UPSTREAM_HASH = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"


def test_detections_have_upstreams_type():
    path = Path(get_package_share_directory("vision_msgs")) / "msg" / "Detection2DArray.json"
    if not path.exists():
        pytest.skip("Humble has no type hashes")
    assert json.loads(path.read_text())["type_hashes"][0]["hash_string"] == UPSTREAM_HASH


def test_every_end_reason_has_a_constant_of_its_own():
    values = {getattr(ActionEvent, f"REASON_{reason.name}") for reason in EndReason}
    assert len(values - {ActionEvent.REASON_NONE}) == len(EndReason)


def test_a_late_joiner_sees_what_is_open_and_what_just_ended(start):
    rig = start()
    assert rig.status(lambda status: status.health == DetectorStatus.NO_IMAGES).open_events == []
    camera = rig.camera()
    camera.show([(painted.PERSON, "fall")])
    camera.show(WAVING, frames=10)

    status = rig.status(lambda status: status.recent_events and status.open_events)
    assert (status.health, status.message, status.people) == (DetectorStatus.OK, "", 1)
    assert status.actions == ["wave", "fall"]
    assert [event.action for event in status.open_events] == ["wave"]
    assert [event.action for event in status.recent_events] == ["fall"]
    rig.set("recent_seconds", 0)
    rig.status(lambda status: not status.recent_events)


def test_diagnostics_count_frames_and_a_burst_ends_with_the_newest(start):
    rig = start()
    camera = rig.camera()
    burst = [camera.image(at=100 + index / 1000) for index in range(300)]
    for message in burst:
        camera.publisher.publish(message)
    last = burst[-1].header
    rig.wait(lambda: any(answer.header == last for answer in camera.detections), "the last frame")

    answered = str(len(camera.detections))
    _, values = rig.diagnostic(lambda _, values: values["processed"] == answered)
    assert int(values["received"]) == int(values["processed"]) + int(values["dropped"])
    assert values["backend"] == "painted"
    _, values = camera.stream_while(lambda: rig.diagnostic(lambda _, got: "latency_ms" in got))
    assert 0 <= float(values["key_frame_share"]) <= 1
    assert float(values["latency_ms"]) <= float(values["latency_max_ms"])


def test_simulated_time_stamps_the_status_and_a_paused_clock_does_not_stop_it(start):
    rig = start(use_sim_time=True)
    camera = rig.camera()
    clock = rig.node.create_publisher(Clock, "/clock", 1)
    rig.node.create_timer(0.1, lambda: clock.publish(Clock(clock=header(42).stamp)))
    rig.status(lambda status: status.header.stamp.sec == 42)
    camera.time = 41.0
    camera.show()

    rig.set("camera_timeout", 0.2)
    assert camera.end_reasons() == [ActionEvent.REASON_CAMERA_STOPPED]
    assert rig.status(lambda status: status.recent_events).header.stamp.sec == 42


def test_the_debug_image_is_the_input_with_a_box_on_the_person(start):
    rig = start()
    drawn = rig.collect(Image, "debug_image")
    camera = rig.camera()
    sent = camera.image()
    camera.send(sent)

    (image,) = rig.wait(lambda: drawn, "a debug image")
    assert (image.header, image.encoding) == (sent.header, "rgb8")
    rows, columns = np.nonzero((decode_colour(image) != decode_colour(sent)).any(axis=2))
    assert (columns.min(), columns.max(), rows.max()) == pytest.approx((120, 180, 200), abs=3)


def test_depth_gives_positions_and_bad_depth_only_removes_them(start):
    rig = start(depth_topic="aligned/depth")
    depths = rig.node.create_publisher(Image, "aligned/depth", 10)
    infos = rig.node.create_publisher(CameraInfo, "aligned/camera_info", 10)
    markers = rig.collect(MarkerArray, "markers")
    camera = rig.camera()
    matrix = [250.0, 0.0, 160.0, 0.0, 250.0, 120.0, 0.0, 0.0, 1.0]
    infos.publish(CameraInfo(header=header(0), width=320, height=240, k=matrix))
    metres = np.full((240, 320), 5.0)
    metres[60:200, 135:165] = 2.5

    def with_depth(values, encoding, lag=0.0, frame_id="optical"):
        image = camera.image()
        depth = Image(header=header(camera.time - lag, frame_id), height=240, width=320)
        depth.encoding, depth.step = encoding, values.strides[0]
        depth.data = array.array("B", values.tobytes())
        depths.publish(depth)
        return image

    def latest():
        position = camera.detections[-1].detections[0].results[0].pose.pose.position
        return position.x, position.y, position.z

    def settle(message, *depth):
        def shows(status):
            fresh = status.open_events and status.open_events[0].header.stamp.sec > camera_second
            return fresh and (message in status.message if message else not status.message)

        camera_second = int(camera.time) + 1
        status = camera.stream_while(lambda: rig.status(shows), lambda: with_depth(*depth))
        return status.open_events[0]

    millimetres = (metres * 1000).astype(np.uint16)
    rig.set("depth_tolerance", 1.0)
    for depth in ((millimetres, "16UC1"), (metres.astype(np.float32), "32FC1")):
        event = settle("", *depth)
        assert event.has_position
        assert event.position.z == pytest.approx(2.5)
        assert latest() == pytest.approx((-0.1, 0.1, 2.5), abs=0.02)
    clear, ball, text = markers[-1].markers
    assert (clear.action, ball.pose.position.z, text.text) == (Marker.DELETEALL, 2.5, "#1 wave")

    for cause, depth in {
        "stale": (millimetres, "16UC1", 5.0),
        "not aligned": (millimetres, "16UC1", 0.0, "depth_frame"),
        "is empty": (millimetres * 0, "16UC1"),
    }.items():
        assert not settle(cause, *depth).has_position
        assert latest() == (0, 0, 0)


def test_of_100_people_the_largest_and_the_busy_are_kept(start):
    rig = start(max_people=10)
    camera = rig.camera()

    def person(index, height, action="idle"):
        x, y = 32 * (index % 10) + 8, 24 * (index // 10) + 2
        return (x, y, x + 12, y + height), action

    waver = person(0, 8, "wave")
    camera.show([waver])
    (wave,) = camera.starts()
    crowd = [waver, *(person(index, 20 if index > 90 else 12) for index in range(1, 100))]
    kept = camera.show(crowd, frames=30).detections

    assert sorted(round(person.bbox.size_y) for person in kept) == [8] + [20] * 9
    status = camera.stream_while(
        lambda: rig.status(lambda status: status.overflow and status.message),
        lambda: camera.image(crowd),
    )
    assert (status.health, status.people, status.overflow) == (DetectorStatus.DEGRADED, 10, 90)
    assert [event.event_id for event in status.open_events] == [wave.event_id]


def test_cameras_keep_apart_and_a_flood_on_one_does_not_starve_the_other(start):
    rig = start(cameras=["front", "rear"])
    front, rear = Camera(rig, "front", Image, 10), rig.camera("rear")
    rear.time = 10.0
    flood = front.image([(painted.PERSON, "fall")])

    def next_flood_image():
        front.time += 0.002
        flood.header = header(front.time)
        front.publisher.publish(flood)

    timer = rig.node.create_timer(0.002, next_flood_image)
    rear.show(frames=20)
    (fall,), (wave,) = front.starts(), rear.starts()
    rig.node.destroy_timer(timer)

    assert (fall.camera, fall.action, wave.camera, wave.action) == ("front", "fall", "rear", "wave")
    assert rig.status(lambda status: status.open_events, "rear").open_events[0].action == "wave"


def test_the_example_answers_a_wave(start, root):
    rig = start()
    remap = ["-r", f"/oad/events:=/{rig.namespace}/events", "-r", f"__ns:=/{rig.namespace}"]
    command = [sys.executable, root / "examples" / "answer_wave.py", "--ros-args", *remap]
    with subprocess.Popen(command) as example:
        try:
            said = rig.collect(String, "say")
            camera = rig.camera()
            rig.wait(lambda: rig.node.count_subscribers("events") == 2, "the example")
            rig.spin_for(0.5)
            camera.show()
            assert rig.wait(lambda: said, "a greeting")[0].data == "Hello, person 1!"
        finally:
            # A spinning node can miss a SIGTERM, and leaving this block waits for it.
            example.kill()
