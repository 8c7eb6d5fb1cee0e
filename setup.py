from pathlib import Path

from setuptools import find_packages, setup

PACKAGES = ["games", "nets", "mcts", "arena", "coach"]
GYM = ["gymnasium>=1.0,<2", "pillow>=10", "pygame-ce>=2.4"]

setup(
    name="zerocoach",
    version="0.2.0",
    description="Teach a computer a board game from its rules alone, in minutes, on a CPU.",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=[*PACKAGES, *(f"{name}.*" for name in PACKAGES)]),
    package_data={"": ["py.typed", "*.css", "*.html", "*.js", "*.pt", "page/*"]},
    install_requires=[
        "charset-normalizer>=3.4,<4",
        "filelock>=3.12",
        "flask>=3.1,<4",
        "jinja2>=3.1.6,<4",
        "numba>=0.61",
        "numpy>=2.0",
        "onnx>=1.17",
        "onnxruntime>=1.20",
        "onnxscript>=0.5",
        "plotly>=6.0,<8",
        "proclimits>=0.2,<1",
        "pydantic>=2.7,<3",
        "tomli-w>=1.0",
        "torch>=2.9",
        "tqdm>=4.66",
        "tyro>=1.0,<2",
    ],
    extras_require={
        "gym": GYM,
        "openspiel": ["open_spiel>=2.0"],
        "ray": ["ray>=2.40"],
        "tensorboard": ["tensorboard>=2.18"],
        "tune": ["optuna>=4.0"],
        "dev": [
            *GYM,
            "import-linter",
            "mypy",
            "open_spiel>=2.0; platform_system != 'Windows'",
            "optuna>=4.0",
            "playwright>=1.48",
            "pytest",
            "pytest-xdist",
            "ray>=2.40",
            "ruff",
            "tensorboard>=2.18",
            "types-tqdm",
        ],
    },
    entry_points={"console_scripts": ["zerocoach = coach.cli:main"]},
)
