"""Image-patch families with large galleries: real photographs, with simulated second views."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, ndimage

from rankcast._typing import FloatArray, IntArray
from rankcast.parallel import generate_batches
from rankcast_book.benchmark_datasets import sources
from rankcast_book.benchmark_datasets.samples import (
    PROBE_COUNT,
    MatcherInput,
    Samples,
    binarize,
    fit_principal_axes,
    normalize_rows,
)

PATCH_WIDTH = 16
_MIN_CONTRAST = 4
"""Smallest standard deviation of a reference patch, in grey levels."""
_BATCH_SIZE = 1024

Pixels = NDArray[np.uint8]
Descriptor = Callable[[FloatArray], Samples]


def _read_photograph(path: Path, max_width: int) -> Pixels:
    """Return a photograph in grey, reduced so that neither side exceeds `max_width`."""
    with Image.open(path) as image:
        image.draft("L", (max_width, max_width))
        grey = image.convert("L")
    grey.thumbnail((max_width, max_width))
    return np.asarray(grey)


def simulate_view(
    photograph: Pixels, corner: IntArray, severity: float, rng: np.random.Generator
) -> Pixels:
    """Return the patch at `corner` after a random shift, affine warp, gamma change and noise."""
    half_width = (PATCH_WIDTH - 1) / 2
    grid = np.mgrid[:PATCH_WIDTH, :PATCH_WIDTH].reshape(2, -1) - half_width
    warp = np.eye(2) + 0.06 * severity * rng.standard_normal((2, 2))
    center = corner + half_width + 0.6 * severity * rng.standard_normal(2)
    points = warp @ grid + center[:, None]
    patch = ndimage.map_coordinates(photograph, points, output=float, order=1, mode="mirror") / 255
    patch = 255 * patch ** rng.lognormal(0, 0.2 * severity) + rng.normal(
        0, 2 * severity, len(patch)
    )
    return patch.round().clip(0, 255).astype(np.uint8)


def sample_patches(
    photographs: list[Pixels], stride: int, max_count: int, severity: float
) -> tuple[Pixels, Pixels]:
    """Return flattened probes, and distinct references in random order with the mates first."""
    patches, locations = [], []
    for index, photograph in enumerate(photographs):
        windows = sliding_window_view(photograph, (PATCH_WIDTH,) * 2)[::stride, ::stride]
        has_contrast = windows.std(axis=(2, 3), dtype=np.float32) >= _MIN_CONTRAST
        patches.append(windows[has_contrast].reshape(-1, PATCH_WIDTH**2))
        locations.append(np.insert(stride * np.argwhere(has_contrast), 0, index, axis=1))
    references = np.concatenate(patches)
    distinct = np.unique(references.view(f"V{PATCH_WIDTH**2}").ravel(), return_index=True)[1]
    rng = np.random.default_rng(0)
    order = rng.permutation(distinct)[:max_count]
    probes = [
        simulate_view(photographs[location[0]], location[1:], severity * rng.uniform(0.3, 1.7), rng)
        for location in np.concatenate(locations)[order[:PROBE_COUNT]]
    ]
    return np.array(probes), references[order]


def _describe_pixels(patches: FloatArray) -> FloatArray:
    """Return pixels with zero mean and unit length, whose dot product is their correlation."""
    return normalize_rows(patches - patches.mean(axis=1, keepdims=True))


def describe_gradients(images: FloatArray, cell_count: int = 4) -> FloatArray:
    """Return RootSIFT-like histograms of 8 gradient directions for flattened square images."""
    width = round(images.shape[1] ** 0.5)
    vertical, horizontal = np.array(np.gradient(images.reshape(-1, width, width), axis=(1, 2)))
    offsets = (np.arange(width)[:, None] + 0.5) * cell_count / width - 0.5 - np.arange(cell_count)
    weights = np.maximum(1 - np.abs(offsets), 0).astype(np.float32)
    pooling = np.kron(weights, weights)
    # Subtracting a fraction of the magnitude narrows each direction's response to 60 degrees.
    offset = 0.5 * np.sqrt(vertical**2 + horizontal**2)
    histograms = [
        np.maximum(sine * vertical + cosine * horizontal - offset, 0).reshape(len(images), -1)
        @ pooling
        for angle in np.arange(8, dtype=np.float32) * np.pi / 4
        for sine, cosine in [(np.sin(angle), np.cos(angle))]
    ]
    return normalize_rows(np.sqrt(np.hstack(histograms)))


def _create_brief_descriptor(bit_count: int) -> Descriptor:
    """Return a BRIEF descriptor: comparisons of random pairs of smoothed pixels."""
    impulses = np.eye(PATCH_WIDTH**2, dtype=np.float32).reshape(-1, PATCH_WIDTH, PATCH_WIDTH)
    kernels = ndimage.gaussian_filter(impulses, 1, axes=(1, 2)).reshape(len(impulses), -1)
    first, second = np.random.default_rng(0).integers(len(kernels), size=(2, bit_count))
    differences = (kernels[first] - kernels[second]).T
    return lambda patches: binarize(patches @ differences)


def _create_pca_descriptor(references: Pixels, dimension: int) -> Descriptor:
    """Return a descriptor of principal components, fitted on the last 20,000 references."""
    axes = fit_principal_axes(_describe_pixels(references[-20_000:].astype(np.float32)), dimension)
    return lambda patches: normalize_rows(_describe_pixels(patches) @ axes)


def _create_dct_descriptor(frequency_count: int) -> Descriptor:
    """Return a descriptor of low-frequency cosine coefficients, weighted by their frequency."""
    basis = fft.dct(np.eye(PATCH_WIDTH), norm="ortho")[:, :frequency_count]
    frequencies = np.hypot(*np.mgrid[:frequency_count, :frequency_count]).ravel()
    axes = (np.kron(basis, basis) * frequencies).astype(np.float32)
    return lambda patches: normalize_rows(patches @ axes)


def _apply_descriptor(
    descriptor: Descriptor, sides: Iterable[Pixels], metric: str = "dot"
) -> MatcherInput:
    """Describe the probes and the references in batches."""
    probes, references = (
        np.concatenate(
            [
                descriptor(side[batch].astype(np.float32))
                for batch in generate_batches(len(side), _BATCH_SIZE)
            ]
        )
        for side in sides
    )
    return MatcherInput(probes, references, metric)


def build_wallpapers() -> dict[str, MatcherInput]:
    """Build patches of the large photographs in four wallpaper packages."""
    patterns = {
        "lomiri-wallpapers-16.04": "*_by_*.jpg",
        "lomiri-wallpapers-20.04": "*_by_*.jpg",
        "mate-backgrounds": "nature/*.jpg",
        "plasma-workspace-wallpapers": "images/2560x1600.jpg",
    }
    photographs = [
        _read_photograph(path, 2560)
        for package, pattern in patterns.items()
        for path in sorted(sources.download_debian_package(package).rglob(pattern))
        if not path.is_symlink()
    ]
    sides = sample_patches(photographs, stride=8, max_count=1_000_000, severity=0.8)
    return {
        "gradients": _apply_descriptor(describe_gradients, sides, "euclidean"),
        "bits": _apply_descriptor(_create_brief_descriptor(128), sides),
        "pca": _apply_descriptor(_create_pca_descriptor(sides[1], 24), sides),
    }


def build_scenes() -> dict[str, MatcherInput]:
    """Build patches of the 500 photographs of the Berkeley segmentation data set."""
    directory = sources.download_repository("BIDS/BSDS500") / "BSDS500/data/images"
    photographs = [_read_photograph(path, 500) for path in sorted(directory.rglob("*.jpg"))]
    sides = sample_patches(photographs, stride=10, max_count=500_000, severity=1.1)
    return {
        "gradients": _apply_descriptor(describe_gradients, sides),
        "bits": _apply_descriptor(_create_brief_descriptor(192), sides),
        "pca": _apply_descriptor(_create_pca_descriptor(sides[1], 48), sides, "euclidean"),
    }


def build_objects() -> dict[str, MatcherInput]:
    """Build patches of 1,000 photographs, one of each ImageNet class."""
    directory = sources.download_repository("EliSchwartz/imagenet-sample-images")
    photographs = [_read_photograph(path, 640) for path in sorted(directory.glob("*.JPEG"))]
    sides = sample_patches(photographs, stride=11, max_count=1_000_000, severity=1.0)
    return {
        "gradients": _apply_descriptor(lambda patches: describe_gradients(patches, 3), sides),
        "bits": _apply_descriptor(_create_brief_descriptor(256), sides),
        "dct": _apply_descriptor(_create_dct_descriptor(7), sides, "euclidean"),
    }
