"""An audio fingerprinting family: real music, with simulated re-recordings as probes."""

from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from rankcast._typing import FloatArray
from rankcast_book.benchmark_datasets import sources
from rankcast_book.benchmark_datasets.samples import (
    PROBE_COUNT,
    MatcherInput,
    binarize,
    fit_principal_axes,
    normalize_rows,
)

_DECIMATION = 8
_FRAME_LENGTH = 512
_HOP_LENGTH = 256
_MAX_OFFSET = 64
_MIN_AMPLITUDE = 0.003


def _read_frames(path: Path) -> FloatArray:
    """Return a track's non-silent mono frames at about 5.5 kHz, with a margin on each side."""
    samples = soundfile.read(path, dtype="float32", always_2d=True)[0]
    blocks = samples[: len(samples) // _DECIMATION * _DECIMATION].reshape(
        -1, _DECIMATION * samples.shape[1]
    )
    frames = sliding_window_view(blocks.mean(axis=1), _FRAME_LENGTH + 2 * _MAX_OFFSET)
    return frames[::_HOP_LENGTH][frames[::_HOP_LENGTH].std(axis=1) > _MIN_AMPLITUDE]


def _simulate_recording(frame: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return a frame after a random time offset, and white noise 10 to 40 dB below it."""
    start = rng.integers(2 * _MAX_OFFSET + 1)
    noise_std = frame.std() * 10 ** (-rng.uniform(10, 40) / 20)
    return frame[start : start + _FRAME_LENGTH] + rng.normal(0, noise_std, _FRAME_LENGTH)


def _describe_spectra(frames: FloatArray) -> FloatArray:
    """Return unit vectors of 128 square-root spectral magnitudes, less their local mean."""
    window = np.hanning(_FRAME_LENGTH).astype(np.float32)
    spectra = np.sqrt(np.abs(fft.rfft(frames * window)[:, 4:132]))
    return normalize_rows(spectra - ndimage.uniform_filter1d(spectra, 15))


def build_music() -> dict[str, MatcherInput]:
    """Build frames of about 90 ms from a game's orchestral soundtrack."""
    paths = sorted(sources.download_debian_package("wesnoth-1.16-music").rglob("*.ogg"))
    rng = np.random.default_rng(0)
    frames = np.concatenate([_read_frames(path) for path in paths])
    frames = frames[rng.permutation(len(frames))]
    probes = _describe_spectra(
        np.array([_simulate_recording(f, rng) for f in frames[:PROBE_COUNT]])
    )
    references = _describe_spectra(frames[:, _MAX_OFFSET:-_MAX_OFFSET])
    axes = fit_principal_axes(references[-20_000:], 12)
    return {
        "spectrum": MatcherInput(probes, references),
        "bits": MatcherInput(binarize(probes), binarize(references)),
        "pca": MatcherInput(probes @ axes, references @ axes, "euclidean"),
    }
