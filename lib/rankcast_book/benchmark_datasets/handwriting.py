"""A handwriting family: Omniglot's characters, each drawn by 20 people."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from rankcast._typing import FloatArray
from rankcast_book.benchmark_datasets import sources
from rankcast_book.benchmark_datasets.large_patches import describe_gradients

_WIDTH = 32
_TRAINING_CHARACTER_COUNT = 300
_DRAWINGS_PER_TEMPLATE = 10


def _read_drawing(path: Path) -> FloatArray:
    """Return a drawing cropped to its ink, resized, smoothed and flattened."""
    with Image.open(path) as image:
        ink = image.convert("L").point(lambda value: 255 - value)
    resized = np.asarray(ink.crop(ink.getbbox()).resize((_WIDTH - 4,) * 2), dtype=np.float32)
    return ndimage.gaussian_filter(np.pad(resized, 2), 1).ravel()


def build_handwriting() -> dict[str, FloatArray]:
    """Build one drawing of a character against the mean features of ten other people's drawings."""
    root = sources.download_repository("Goldesel23/Siamese-Networks-for-One-Shot-Learning")
    directories = sorted(root.glob("Omniglot Dataset/*/*/character*"))
    features = np.array(
        [
            describe_gradients(np.array([*map(_read_drawing, sorted(directory.iterdir()))]), 6)
            for directory in directories
        ]
    )
    rng = np.random.default_rng(0)
    features = np.array([rng.permutation(drawings) for drawings in rng.permutation(features)])
    training, test = np.split(features, [_TRAINING_CHARACTER_COUNT])
    sides = np.array([test[:, -1], test[:, :_DRAWINGS_PER_TEMPLATE].mean(axis=1)])
    labels = np.repeat(np.arange(len(training)), training.shape[1])
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.2, n_components=64)
    lda.fit(np.concatenate(training), labels)
    mean = training.mean(axis=(0, 1))
    return {"gradients": sides, "lda": np.array([lda.transform(side - mean) for side in sides])}
