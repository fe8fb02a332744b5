"""The benchmarks of online action detection, which label whole frames."""

FRAME_BENCHMARKS = ("thumos14", "tvseries", "hdd")
