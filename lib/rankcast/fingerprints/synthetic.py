"""Simulated fingers and their impressions. The defaults are about as hard as SD4's centre crops.

Positions are x + iy in pixels, with y upwards and the origin at the centre of the finger.
"""

from dataclasses import dataclass

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.formats.prints import BIFURCATION, ENDING, Print

IMAGE_SIZE = (200, 200)

TRANSLATION_STD, ROTATION_STD = 30.0, 8.0  # placement of the finger, in pixels and degrees
DEFORMATION_STD, DEFORMATION_WAVELENGTH = 3.0, 260.0  # elastic deformation, in pixels
POSITION_NOISE_STD, ANGLE_NOISE_STD = 2.0, 7.0  # extractor error, in pixels and degrees
DETECTION_RATE_BETA = (6.7, 2.0)  # beta distribution of the fraction of true minutiae detected
TYPE_ERROR_RATE = 0.25
ANGLE_STEP = 11.25


@dataclass(frozen=True)
class _OrientationField:
    """Sherlock and Monro's model of ridge orientation, from the positions of singular points."""

    cores: np.ndarray
    deltas: np.ndarray

    @classmethod
    def sample_pattern(cls, rng: np.random.Generator) -> "_OrientationField":
        """Return a loop, with one core and one delta, or a whorl, with two of each."""
        signs = np.array([rng.choice([-1, 1])] if rng.random() < 0.7 else [-1, 1])
        offsets = rng.normal(0, 20, (2, len(signs), 2)) @ [1, 1j]
        return cls(15j + offsets[0], 100 * signs - 110j + offsets[1])

    def sample_attributes(
        self, positions: np.ndarray, rng: np.random.Generator
    ) -> tuple[FloatArray, IntArray]:
        """Return an angle along the ridge, and a minutia type, for each of `positions`."""
        column = positions[:, None]
        winding = np.angle(column - self.cores) - np.angle(column - self.deltas)
        angles = np.degrees(winding.sum(axis=1) / 2) + 180 * rng.integers(2, size=len(positions))
        return angles, np.where(rng.random(len(positions)) < 0.66, ENDING, BIFURCATION)


def synthetic_prints(
    fingers: int = 200,
    impressions: int = 2,
    image: tuple[float, float] = IMAGE_SIZE,
    minutiae: float = 35,
    seed: int = 0,
) -> list[Print]:
    """Simulate impressions of fingers, with missed, spurious and displaced minutiae.

    Parameters
    ----------
    fingers : int
        Number of fingers.
    impressions : int
        Number of impressions of each finger. Their ids are "1", "2" and so on.
    image : (float, float)
        Width and height of an image, in pixels.
    minutiae : float
        Mean number of minutiae in an image.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    list of Print
        Sorted by finger, then by impression.
    """
    if min(fingers, impressions, minutiae, *image) <= 0:
        raise InputError("`fingers`, `impressions`, `image` and `minutiae` must be positive.")
    image_size, prints = np.array(image), []
    finger_size = np.full(2, np.hypot(*image_size) + 6 * TRANSLATION_STD)
    for number in range(1, fingers + 1):
        rng = np.random.default_rng([seed, number])
        subject = f"{number:0{len(str(fingers))}}"
        field = _OrientationField.sample_pattern(rng)
        density = minutiae / image_size.prod() * rng.gamma(25, 1 / 25)
        positions = _sample_poisson_process(finger_size, density, rng)
        angles, types = field.sample_attributes(positions, rng)
        for impression in map(str, range(1, impressions + 1)):
            detection_rate = rng.beta(*DETECTION_RATE_BETA)
            spurious = _sample_poisson_process(finger_size, density * (1 - detection_rate), rng)
            spurious_angles, spurious_types = field.sample_attributes(spurious, rng)
            is_detected = rng.random(len(positions)) < detection_rate
            quality = np.r_[
                rng.beta(1.8, 1.5, is_detected.sum()), rng.beta(1.2, 2.2, len(spurious))
            ].round(2)
            x, y, angle = _simulate_capture(
                np.r_[positions[is_detected], spurious],
                np.r_[angles[is_detected], spurious_angles],
                image_size,
                rng,
            )
            observed_types = np.r_[types[is_detected], spurious_types]
            observed_types *= np.where(rng.random(len(x)) < TYPE_ERROR_RATE, -1, 1)
            uncropped = Print.of(
                x, y, angle, observed_types, quality, subject=subject, impression=impression
            )
            prints.append(uncropped.take((x >= 0) & (x < image[0]) & (y >= 0) & (y < image[1])))
    return prints


def _sample_poisson_process(
    size: FloatArray, density: float, rng: np.random.Generator
) -> np.ndarray:
    """Return positions in a centred rectangle of `size`, at a mean of `density` per pixel."""
    count = rng.poisson(density * size.prod())
    return rng.uniform(-size / 2, size / 2, (count, 2)) @ [1, 1j]


def _simulate_capture(
    positions: np.ndarray, angles: FloatArray, image_size: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return image x, y and angle after deformation, noise, a rigid transform and rounding."""
    wave_vectors, phases = np.exp(2j * np.pi * rng.random(3)), 2 * np.pi * rng.random(3)
    projections = (positions[:, None] * wave_vectors).real
    waves = np.sin(2 * np.pi * projections / DEFORMATION_WAVELENGTH + phases)
    displacements = waves @ (rng.normal(0, DEFORMATION_STD, (3, 2)) @ [1, 1j]) * np.sqrt(2 / 3)
    displacements += rng.normal(0, POSITION_NOISE_STD, (len(positions), 2)) @ [1, 1j]
    rotation, translation = rng.normal(0, ROTATION_STD), complex(*rng.normal(0, TRANSLATION_STD, 2))
    observed = (positions + displacements) * np.exp(1j * np.radians(rotation)) + translation
    angles = angles + rotation + rng.normal(0, ANGLE_NOISE_STD, len(positions))
    x, y = np.rint(image_size[0] / 2 + observed.real), np.rint(image_size[1] / 2 - observed.imag)
    return x, y, np.rint(angles / ANGLE_STEP) * ANGLE_STEP
