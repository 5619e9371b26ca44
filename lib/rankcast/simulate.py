"""Score sets with known truth. Non-mated scores are standard normal throughout."""

from dataclasses import replace

import numpy as np

from rankcast._typing import FloatArray
from rankcast.scores import ScoreSet


def _build_score_set(noise: FloatArray, separation: float | FloatArray, name: str) -> ScoreSet:
    """Return the square matrix `noise` as similarities, with `separation` added to the mates."""
    noise[np.diag_indices(len(noise))] += separation
    return ScoreSet.from_matrix(
        noise, higher_is_better=True, coverage="full", name=name, origin="simulated"
    )


def _draw_noise(subjects: int, correlation: float, rng: np.random.Generator) -> FloatArray:
    """Return a square standard normal matrix with this `correlation` within each row."""
    shared = rng.standard_normal((subjects, 1)) * np.sqrt(correlation)
    return shared + rng.standard_normal((subjects, subjects)) * np.sqrt(1 - correlation)


def independent(subjects: int = 1000, separation: float = 3.5, seed: int = 0) -> ScoreSet:
    """Simulate independent scores, as Wang and Bhanu assume.

    Parameters
    ----------
    subjects : int
        The number of subjects, each with one probe and one template.
    separation : float
        The mean of the mated scores, whose standard deviation is 1.
    seed : int
        The random seed.

    Returns
    -------
    ScoreSet
    """
    return replace(correlated(subjects, separation, 0, seed), name="simulated/independent")


def correlated(
    subjects: int = 1000, separation: float = 3.0, correlation: float = 0.5, seed: int = 0
) -> ScoreSet:
    """Simulate scores that share a random offset within each probe.

    Parameters
    ----------
    subjects, separation, seed
        As for `independent`.
    correlation : float
        The correlation between any two scores of one probe, the mated one included.

    Returns
    -------
    ScoreSet
    """
    noise = _draw_noise(subjects, correlation, np.random.default_rng(seed))
    return _build_score_set(noise, separation, "simulated/correlated")


def two_groups(
    subjects: int = 1000, good: float = 4.5, poor: float = 2.0, share: float = 0.3, seed: int = 0
) -> ScoreSet:
    """Simulate independent scores for probes of two qualities.

    Parameters
    ----------
    subjects, seed
        As for `independent`.
    good, poor : float
        The separation of each group.
    share : float
        The fraction of the probes in the poor group, which comes first.

    Returns
    -------
    ScoreSet
    """
    separation = np.where(np.arange(subjects) < round(share * subjects), poor, good)
    noise = _draw_noise(subjects, 0, np.random.default_rng(seed))
    return _build_score_set(noise, separation, "simulated/two-groups")


def ragged(
    subjects: int = 1000, separation: float = 3.5, missing: float = 0.3, seed: int = 0
) -> ScoreSet:
    """Simulate independent scores, with a different fraction missing for each probe.

    Parameters
    ----------
    subjects, separation, seed
        As for `independent`.
    missing : float
        The mean fraction of non-mated scores that are missing. No mated score is.

    Returns
    -------
    ScoreSet
    """
    rng = np.random.default_rng(seed)
    noise = _draw_noise(subjects, 0, rng)
    fractions = missing + min(missing, 1 - missing) * rng.uniform(-1, 1, (subjects, 1))
    noise[(rng.random(noise.shape) < fractions) & ~np.eye(subjects, dtype=bool)] = np.nan
    return _build_score_set(noise, separation, "simulated/ragged")


def two_matchers(
    subjects: int = 1000,
    separations: tuple[float, float] = (3.0, 2.5),
    correlations: tuple[float, float] = (0.0, 0.5),
    seed: int = 0,
) -> list[ScoreSet]:
    """Simulate two matchers whose errors are independent of each other.

    Parameters
    ----------
    subjects, seed
        As for `independent`.
    separations, correlations : tuple of float
        Each matcher's `separation` and `correlation`, as for `correlated`.

    Returns
    -------
    list of ScoreSet
    """
    rng = np.random.default_rng(seed)
    return [
        _build_score_set(
            _draw_noise(subjects, correlation, rng), separation, f"simulated/matcher-{name}"
        )
        for name, separation, correlation in zip("ab", separations, correlations, strict=True)
    ]


def true_rate(
    gallery_size: float, separation: float, correlation: float = 0.0, rank: int = 1
) -> float:
    """Compute the expected identification rate of `independent` and `correlated`.

    Parameters
    ----------
    gallery_size : float
        The number of enrolled subjects.
    separation, correlation
        As for `correlated`.
    rank : int
        The largest rank that counts as correct.

    Returns
    -------
    float
        The rate, by numerical integration.
    """
    from scipy import integrate, special, stats

    gap = separation / np.sqrt(1 - correlation)  # a probe's offset changes no rank
    z = np.linspace(-9, 9, 3601)
    probabilities = stats.binom.cdf(rank - 1, gallery_size - 1, special.ndtr(-gap - z))
    return float(integrate.trapezoid(probabilities * stats.norm.pdf(z), z))
