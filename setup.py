"""Serves `pip install`. colcon builds with CMakeLists.txt, which also generates the messages."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

package = ElementTree.parse(Path(__file__).with_name("package.xml"))

setup(
    name=package.findtext("name"),
    version=package.findtext("version"),
    description=package.findtext("description"),
    license=package.findtext("license"),
    python_requires=">=3.8",
    packages=find_packages(include=["oad_models*", "oad_ros*"]),
    include_package_data=True,
    install_requires=[
        "av>=12",
        # For bundles that name their backbone on the hub. A Jetson takes whole ones.
        "huggingface_hub; 'tegra' not in platform_release",
        "jinja2>=3",
        "mcap>=1.2",
        "numpy>=1.21",
        # A Jetson builds TensorRT engines with onnx, and keeps JetPack's OpenCV and NumPy.
        # onnxruntime would need a newer NumPy than JetPack 6 has.
        "onnx>=1.17; 'tegra' in platform_release",
        "onnxruntime>=1.16; 'tegra' not in platform_release",
        "opencv-python-headless>=4.5; 'tegra' not in platform_release",
        # 2024.4, the last release for Python 3.8, cannot read a bundle's weights.
        "openvino>=2025; platform_machine == 'x86_64' and python_version >= '3.9'",
        "pydantic>=2,<3",
        "pyyaml",
        "rosbags>=0.9.23",  # the last release for Python 3.8
        "scipy>=1.8",
        "tqdm>=4.60",
        "zstandard",
    ],
    extras_require={
        "train": [
            "huggingface_hub",
            "matplotlib>=3.6",
            "onnx",
            "safetensors",
            "scikit-learn",
            "timm",
            "torch>=2.9",  # for Muon
            "torchvision",
            "transformers",
        ],
        "test": [
            "hypothesis",
            "mypy",
            "onnx",
            "onnxruntime",
            "psutil",
            "pycocotools",
            "pytest",
            "ruff",
            "tensorrt-rtx-cu13; platform_machine == 'x86_64'",
        ],
    },
    entry_points={"console_scripts": ["oad = oad_ros.commands:main"]},
)
