# The defaults of action_detector, written by `make config`.
# Copy this file, keep the lines that you change, and pass it as params_file.
/**:
  ros__parameters:
    # The colour images, as Image or CompressedImage.
    image_topic: "image"

    # Depth images aligned with the colour images. Empty: no 3D positions.
    depth_topic: ""

    # The colour camera's CameraInfo. Empty: camera_info beside depth_topic.
    camera_info_topic: ""

    # Names of several cameras that share the model. Each has its topics under NAME/ and its own
    # NAME.image_topic, NAME.depth_topic and NAME.camera_info_topic.
    cameras: [""]

    # The reliability of the subscriptions. auto matches the publisher's. One of auto, reliable,
    # best_effort.
    image_qos: "auto"

    # Configure and activate without a lifecycle manager.
    autostart: true

    # A bundle's folder. Empty: the built-in model.
    model: ""

    # The runtime. auto takes the fastest that is installed.
    backend: "auto"

    # The arithmetic. auto takes the backend's own, which is fp16 on TensorRT.
    precision: "auto"

    # The folder for TensorRT's engines. Empty: $OAD_ENGINE_CACHE, or else
    # ~/.cache/oad_ros/engines.
    engine_cache: ""

    # CPU threads for the model. 0: the model's default. From 0 to 256.
    threads: 0

    # The actions that raise events, or all.
    actions: ["all"]

    # The score at which a new person is reported, from 0.1. 0: the model's own. From 0 to 1.
    person_threshold: 0.0

    # How many people are followed at once. The largest and those with open events are kept. From
    # 1 to 256.
    max_people: 32

    # Run the full detector on every nth frame. 0: the model's rule. From 0 to 100.
    key_interval: 0

    # Seconds without a usable image before a camera counts as stopped. From 0.1 to 3600.
    camera_timeout: 2.0

    # Seconds that one image may take before the node exits as hung. From 0.5 to 3600.
    backend_timeout: 10.0

    # Seconds by which the stamps of a depth image and a colour image may differ. From 0 to 10.
    depth_tolerance: 0.1

    # Seconds for which an ended action stays in the status. From 0 to 3600.
    recent_seconds: 30.0

    # The probability at which this action starts. 0: the model's own. From 0 to 1.
    # thresholds:
    #   wave: 0.7
