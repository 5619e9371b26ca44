"""Small image families. A builder returns each matcher's samples: probes, then references."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from rankcast._typing import FloatArray, IntArray
from rankcast_book.benchmark_datasets.networks import embed_with_resnet
from rankcast_book.benchmark_datasets.sources import locate_package_file

WIDTH = 32
_PHOTOGRAPHS = (
    "astronaut.png brick.png camera.png chelsea.png coffee.png coins.png grass.png gravel.png "
    "hubble_deep_field.jpg ihc.png rocket.jpg"
)


def _split_probes_and_references(features: FloatArray) -> FloatArray:
    """Reshape the probes' features, then the references', to (2, subject_count, dimension)."""
    return features.reshape(2, len(features) // 2, -1).astype(np.float32)


def _downsample(maps: FloatArray, step: int) -> FloatArray:
    """Blur and shrink a stack of grey images."""
    blurred = ndimage.gaussian_filter(maps, 0.6 * step, axes=(1, 2))
    return blurred[:, step // 2 :: step, step // 2 :: step]


def _describe_bits(images: FloatArray) -> FloatArray:
    """Return a BRIEF descriptor: 128 comparisons of two random pixels, as +1 or -1."""
    pixels = _downsample(images.mean(axis=3), 2).reshape(len(images), -1)
    first, second = np.random.default_rng(0).integers(pixels.shape[1], size=(2, 128))
    return _split_probes_and_references(np.where(pixels[:, first] > pixels[:, second], 1.0, -1.0))


def _read_photograph(file: str) -> FloatArray:
    """Return one of scikit-image's photographs as RGB in [0, 1]."""
    with Image.open(locate_package_file("scikit-image", f"skimage/data/{file}")) as image:
        return np.asarray(image.convert("RGB"), dtype=np.float32) / 255


def _extract_patches(photograph: FloatArray, centres: FloatArray, warps: FloatArray) -> FloatArray:
    """Return the patch around each centre (row, column), warped by its 2 by 2 linear map."""
    grid = np.mgrid[:WIDTH, :WIDTH] - (WIDTH - 1) / 2
    points = np.einsum("nij,jhw->inhw", warps, grid) + centres.T[:, :, None, None]
    planes = np.moveaxis(photograph, 2, 0)
    return np.stack([ndimage.map_coordinates(p, points, order=1, mode="mirror") for p in planes], 3)


def _find_patch_centres(photograph: FloatArray, step: int) -> FloatArray:
    """Return the grid points whose patches have contrast."""
    grey = photograph.mean(axis=2)
    variance = ndimage.uniform_filter(grey**2, WIDTH) - ndimage.uniform_filter(grey, WIDTH) ** 2
    inside = slice(WIDTH // 2, -WIDTH // 2, step)
    return np.argwhere(variance[inside, inside] > 0.03**2) * float(step) + WIDTH // 2


def _render_characters(codes: IntArray) -> FloatArray:
    """Return images of these code points in a serif font, and then in a sans-serif one."""
    images = []
    for style in ("Serif", "Sans"):
        path = locate_package_file("mplfonts", f"mplfonts/fonts/Noto{style}CJKsc-Regular.otf")
        font = ImageFont.truetype(path, 2 * WIDTH - 4)
        for code in codes:
            image = Image.new("L", (2 * WIDTH, 2 * WIDTH))
            ImageDraw.Draw(image).text((WIDTH, 1.72 * WIDTH), chr(code), 255, font, anchor="ms")
            images.append(np.asarray(image.reduce(2)))
    return np.array(images, dtype=np.float32) / 255


def build_glyphs() -> dict[str, FloatArray]:
    """Build Chinese characters in a serif font, against the same in a sans-serif font."""
    from sklearn.linear_model import Ridge

    codes = np.random.default_rng(0).permutation(np.arange(0x4E00, 0x9FA6))
    ink, training = _render_characters(codes[:10_000]), _render_characters(codes[10_000:])
    pixels, targets = (
        _split_probes_and_references(_downsample(ink, 2)),
        _split_probes_and_references(_downsample(training, 2))[1],
    )
    restyled = (
        Ridge(10)
        .fit(_split_probes_and_references(training)[0], targets)
        .predict(_split_probes_and_references(ink)[0])
    )
    vertical, horizontal = np.gradient(ink, axis=(1, 2))
    derivatives = (
        vertical,
        horizontal,
        (vertical + horizontal) / 2**0.5,
        (vertical - horizontal) / 2**0.5,
    )
    return {
        "pixels": pixels,
        "trained": np.array([restyled, pixels[1]]) - targets.mean(axis=0),
        "gradients": _split_probes_and_references(
            np.sqrt(np.stack([_downsample(np.abs(derivative), 5) for derivative in derivatives], 3))
        ),
        "resnet": _split_probes_and_references(embed_with_resnet(1 - ink[..., None])),
    }


def build_patches() -> dict[str, FloatArray]:
    """Build patches of photographs after a random shift, warp, change of light and noise."""
    rng, sides = np.random.default_rng(0), []
    for photograph in map(_read_photograph, _PHOTOGRAPHS.split()):
        centres = _find_patch_centres(photograph, WIDTH // 2)
        severity = rng.uniform(0.3, 1.7, (len(centres), 1))
        identity = np.broadcast_to(np.eye(2), (len(centres), 2, 2))
        warps = identity + 0.08 * severity[..., None] * rng.standard_normal(identity.shape)
        perturbed = _extract_patches(
            photograph, centres + severity * rng.standard_normal(centres.shape), warps
        )
        perturbed **= rng.lognormal(0, 0.2, (len(perturbed), 1, 1, 1))
        perturbed += 0.01 * rng.standard_normal(perturbed.shape, dtype=np.float32)
        sides.append([perturbed.clip(0, 1), _extract_patches(photograph, centres, identity)])
    both = np.concatenate(sides, axis=1)
    images = np.concatenate(both[:, rng.permutation(both.shape[1])[:8000]])
    pixels = _split_probes_and_references(_downsample(images.mean(axis=3), 2))
    return {
        "resnet": _split_probes_and_references(embed_with_resnet(images).mean(axis=(1, 2))),
        "pixels": pixels - pixels.mean(axis=2, keepdims=True),
        "bits": _describe_bits(images),
    }


def build_stereo() -> dict[str, FloatArray]:
    """Build overlapping patches of a stereo pair's right view, against its left view."""
    left, right = (_read_photograph(f"motorcycle_{view}.png") for view in ("left", "right"))
    disparity = np.load(locate_package_file("scikit-image", "skimage/data/motorcycle_disp.npz"))[
        "arr_0"
    ]
    centres = np.random.default_rng(0).permutation(_find_patch_centres(left, 7))
    right_centres = centres.copy()
    right_centres[:, 1] -= disparity[tuple(centres.T.astype(int))]
    visible_indices = np.flatnonzero(
        np.isfinite(right_centres[:, 1]) & (right_centres[:, 1] >= WIDTH / 2)
    )[:5000]
    identity = np.broadcast_to(np.eye(2), (len(visible_indices), 2, 2))
    images = np.concatenate(
        [
            _extract_patches(right, right_centres[visible_indices], identity),
            _extract_patches(left, centres[visible_indices], identity),
        ]
    )
    return {
        "resnet": _split_probes_and_references(embed_with_resnet(images).mean(axis=(1, 2))),
        "pixels": _split_probes_and_references(_downsample(images.mean(axis=3), 2)),
        "bits": _describe_bits(images),
    }
