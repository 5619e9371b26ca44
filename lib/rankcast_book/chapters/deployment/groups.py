"""The back-test of FPIR by group, on LFW's faces and on simulated groups."""

import numpy as np
import pandas as pd
from scipy import stats

import rankcast as rc
from rankcast.datasets import biometric
from rankcast.forecasting.backtesting import draw_pilot
from rankcast_book.chapters.forecasts.experiments import list_model_inputs
from rankcast_book.recording import Experiment

PILOT_SIZE, REPEAT_COUNT, POOLED_FPIR = 1000, 15, 0.05
SHIFTED_MIX = {"female": 0.7, "male": 0.3}
_LFW_SHIFTED_SIZE = 2000
"""About the largest gallery of the shifted mix that LFW's subjects can fill."""
_SIMULATED_POINTS = {"simulated": (5000, 4.6), "simulated-far": (20_000, 5.2)}
"""Gallery sizes and thresholds. At the second, a pilot expects only about one false match."""
_SIMULATED_MIX, _WITHIN_GROUP_SHIFTS = {"female": 0.25, "male": 0.75}, {"female": 0.8, "male": 0.4}


def _compute_mean(rates: dict[str, float], mix: dict[str, float]) -> pd.Series:
    """Return the groups' `rates`, with their mean under `mix` as "all"."""
    return pd.Series(rates | {"all": sum(mix[group] * rates[group] for group in rates)})


def _measure_fpir(
    scores: rc.ScoreSet, labels: pd.Series, threshold: float, size: int, mix: dict[str, float]
) -> pd.Series:
    """Return each group's exact FPIR, averaged over all sub-galleries of `size` and `mix`."""
    block = scores.get_block()
    block.pop_mated_scores()
    gallery_labels = labels.reindex(scores.subjects).to_numpy()
    no_match_probabilities = np.ones(scores.probe_count)
    for group, fraction in mix.items():
        is_member = gallery_labels == group
        counts = np.sum(block.scores[:, is_member] >= threshold, axis=1)
        drawn_count = min(round(size * fraction), is_member.sum())
        no_match_probabilities *= stats.hypergeom.pmf(0, is_member.sum(), counts, drawn_count)
    probe_labels = labels.reindex(scores.probe_ids).to_numpy()
    return _compute_mean(
        {g: 1 - no_match_probabilities[probe_labels == g].mean() for g in mix}, mix
    )


def _compute_simulated_fpir(threshold: float, size: int, mix: dict[str, float]) -> pd.Series:
    """Return each simulated group's FPIR in closed form."""
    rates = {
        group: 1
        - stats.norm.cdf(threshold - shift) ** (size * mix[group])
        * stats.norm.cdf(threshold) ** (size * (1 - mix[group]))
        for group, shift in _WITHIN_GROUP_SHIFTS.items()
    }
    return _compute_mean(rates, mix)


def _simulate_pilot(labels: pd.Series, rng: np.random.Generator) -> rc.ScoreSet:
    """Draw standard normal non-mated scores that are shifted upwards within each group."""
    matrix = rng.standard_normal((PILOT_SIZE, PILOT_SIZE)) + 5.5 * np.eye(PILOT_SIZE)
    for group, shift in _WITHIN_GROUP_SHIFTS.items():
        matrix[np.ix_(labels == group, labels == group)] += shift
    return rc.ScoreSet.from_matrix(matrix, origin="simulated")


def measure_groups(part: str, seed: int) -> pd.DataFrame:
    """Return each group's forecast and true FPIR, for the data and the mix that `part` names."""
    source, mix_name = part.split()
    weights = SHIFTED_MIX if mix_name == "shifted" else None
    if source == "lfw":
        scores, labels = rc.load_dataset("lfw/dlib"), biometric.load_lfw_sex_labels()
        size = _LFW_SHIFTED_SIZE if weights else scores.gallery_size
        threshold = rc.open_set(scores, fpir=POOLED_FPIR)["threshold"].iloc[0]
        mix = weights or labels.value_counts(normalize=True).to_dict()
        true_rates = _measure_fpir(scores, labels, threshold, size, mix)
        pilots = [draw_pilot(scores, PILOT_SIZE, repeat, seed) for repeat in range(REPEAT_COUNT)]
    else:
        labels = pd.Series(
            np.where(
                np.arange(PILOT_SIZE) < PILOT_SIZE * _SIMULATED_MIX["female"], "female", "male"
            )
        )
        (size, threshold), rng = _SIMULATED_POINTS[source], np.random.default_rng(seed)
        true_rates = _compute_simulated_fpir(threshold, size, weights or _SIMULATED_MIX)
        pilots = [_simulate_pilot(labels, rng) for _ in range(REPEAT_COUNT)]
    table = pd.concat(
        rc.forecast_error_rates(pilot, size, threshold, groups=labels, group_weights=weights).table
        for pilot in pilots
    )[["gallery_size", "group", "fpir", "fpir_lower", "fpir_upper"]]
    return table.assign(true_fpir=table["group"].map(true_rates), data=source, mix=mix_name)


def summarize_groups(table: pd.DataFrame) -> pd.DataFrame:
    """Return the true and the median FPIR, and how often the forecast is within a factor of two."""
    grouped = table.assign(
        within_twofold=np.abs(np.log2(table["fpir"] / table["true_fpir"])) <= 1,
        is_covered=table["true_fpir"].between(table["fpir_lower"], table["fpir_upper"]),
    ).groupby(["data", "mix", "group"], sort=False)
    columns = {
        "true FPIR": grouped["true_fpir"].first(),
        "median forecast": grouped["fpir"].median(),
        "within 2x": grouped["within_twofold"].mean(),
        "coverage": grouped["is_covered"].mean(),
    }
    return pd.DataFrame(columns)


EXPERIMENTS = [
    Experiment(
        "group-forecasts",
        f"FPIR by group from pilots of {PILOT_SIZE:,}. A row is one pilot and group.",
        [
            f"{source} {mix}"
            for source in (*_SIMULATED_POINTS, "lfw")
            for mix in ("pilot", "shifted")
        ],
        measure_groups,
        inputs=list_model_inputs,
        origin="real (LFW) and simulated",
        tolerance=2e-3,
        checked_parts=["simulated shifted"],
    )
]
