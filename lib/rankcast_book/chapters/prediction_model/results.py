"""The model's equations against simulation, and its assumptions on real scores."""

import numpy as np
import pandas as pd

from rankcast import prediction, simulate
from rankcast.metrics import compute_rank_indicators
from rankcast.scores import ScoreSet
from rankcast_book.chapters import wang_bhanu
from rankcast_book.recording import Experiment, load_recorded_result

TRIAL_COUNT = 20_000
GALLERY_SIZE = 30
GOOD_COUNT, DISTORTED_COUNT, PILOT_SIZE = 700, 300, 50

_GOOD_MATED = prediction.Mixture.from_components([0.4, 0.6], [2, 5], [1, 1.5])
_DISTORTED_MATED = prediction.Mixture.from_components(1, 1.5, 1)
_NON_MATED = prediction.Mixture.from_components([0.9, 0.1], [0, 1], [1, 1.5])


def compare_equations_with_simulation(seed: int) -> pd.DataFrame:
    """Return a probability from each of eq. 1 to 8, its Monte Carlo estimate and their z-score."""
    rng = np.random.default_rng(seed)
    mated = _GOOD_MATED.sample(TRIAL_COUNT, seed + 1)
    non_mated = _NON_MATED.sample((TRIAL_COUNT, GALLERY_SIZE - 1), seed + 2)
    ranks = 1 + (non_mated > mated[:, None]).sum(axis=1)
    distorted_counts = rng.hypergeometric(DISTORTED_COUNT, GOOD_COUNT, PILOT_SIZE, TRIAL_COUNT)
    is_distorted = rng.random(TRIAL_COUNT) < distorted_counts / PILOT_SIZE
    mixed_mated = np.where(is_distorted, _DISTORTED_MATED.sample(TRIAL_COUNT, seed + 3), mated)

    def predict_rate(rank: int, threshold: float = -np.inf) -> float:
        """Return eq. 7 for the good probes."""
        return prediction.predict_rates(_GOOD_MATED, _NON_MATED, GALLERY_SIZE, rank, threshold)[0]

    pmf = prediction.compute_distorted_count_pmf(GOOD_COUNT, DISTORTED_COUNT, PILOT_SIZE)
    weight = pmf @ np.arange(PILOT_SIZE + 1) / PILOT_SIZE
    mixed = prediction.Mixture.from_mixtures([_GOOD_MATED, _DISTORTED_MATED], [1 - weight, weight])
    exceedance = _NON_MATED.compute_survival(2)
    cases = {
        "1": ("y = 15", pmf[15], distorted_counts == 15),
        "2": ("non-mated score above 2", exceedance, non_mated[:, 0] > 2),
        "2, as printed": ("the same, y = 15", exceedance * pmf[15], non_mated[:, 0] > 2),
        "3": (
            "rank 2, given x = 2",
            prediction.compute_exact_rank_probability(exceedance, GALLERY_SIZE, 2),
            (non_mated > 2).sum(axis=1) == 1,
        ),
        "4": ("rank 2", predict_rate(2) - predict_rate(1), ranks == 2),
        "5": (
            "rank 1, two groups",
            prediction.predict_rates(mixed, _NON_MATED, GALLERY_SIZE)[0],
            mixed_mated > non_mated.max(axis=1),
        ),
        "6": ("within rank 3", predict_rate(3), ranks <= 3),
        "7": ("within rank 3, t = 3", predict_rate(3, 3), (ranks <= 3) & (mated >= 3)),
        "8": ("rank 1, t = 3", predict_rate(1, 3), (ranks == 1) & (mated >= 3)),
    }
    table = pd.DataFrame(
        [(event, float(formula), trials.mean()) for event, formula, trials in cases.values()],
        pd.Index(cases, name="eq."),
        ["event", "formula", "simulated"],
    )
    standard_errors = np.sqrt(table["simulated"] * (1 - table["simulated"]) / TRIAL_COUNT)
    return table.assign(z=(table["formula"] - table["simulated"]) / standard_errors)


def compare_non_mated_pooling(seed: int) -> pd.DataFrame:
    """Return measured and predicted rates by gallery size, with distorted probes shifted down."""
    subject_count = GOOD_COUNT + DISTORTED_COUNT
    fraction = DISTORTED_COUNT / subject_count
    is_distorted = np.arange(subject_count) < DISTORTED_COUNT
    matrix = simulate.two_groups(subject_count, 4.5, 2.0, fraction, seed=seed).to_matrix()
    shifted = ScoreSet.from_matrix(matrix - 2 * is_distorted[:, None])
    model = prediction.fit_groups(shifted, is_distorted, seed)
    curves = wang_bhanu.measure_rate_curve(shifted).to_frame()
    curves["pooled NS"] = model.predict_rates(curves.index, fraction)
    curves["per-group NS"] = model.predict_rates(curves.index, fraction, per_group=True)
    return curves


def compute_max_errors(curves: pd.DataFrame) -> pd.Series:
    """Return each column's largest distance from the column "measured", in percentage points."""
    return 100 * curves.drop(columns="measured").sub(curves["measured"], axis=0).abs().max()


def measure_score_correlations(scores: ScoreSet) -> tuple[float, float]:
    """Return two correlations within a probe.

    The first is of the mated score with the mean non-mated score. The second is the intraclass
    correlation of the non-mated scores.
    """
    block = scores.get_block()
    mated = block.pop_mated_scores()
    non_mated = np.ma.masked_invalid(block.scores.astype(float))
    row_means = non_mated.mean(axis=1)
    # Even with independent scores, a row's mean has the scores' variance over the row's length.
    sampling_variance = np.mean(non_mated.var(axis=1, ddof=1) / non_mated.count(axis=1))
    intraclass = (row_means.var(ddof=1) - sampling_variance) / non_mated.var()
    return float(np.ma.corrcoef(np.ma.masked_invalid(mated), row_means)[0, 1]), float(intraclass)


def _check_model(name: str, seed: int) -> pd.DataFrame:
    """Return one row that compares the model, fitted to all of a real set, with that set."""
    scores = wang_bhanu.load_population(name)
    mated_correlation, non_mated_correlation = measure_score_correlations(scores)
    row = {
        "subjects": scores.gallery_size,
        "measured": compute_rank_indicators(scores).mean(),
        "predicted": prediction.predict_wang_bhanu_rates(scores, scores.gallery_size, seed=seed)[0],
        "mated_correlation": mated_correlation,
        "non_mated_correlation": non_mated_correlation,
    }
    return pd.DataFrame([row])


def load_model_check() -> pd.DataFrame:
    """Load the recorded check by data set, with `error` as predicted minus measured in points."""
    table = load_recorded_result("wang-bhanu-check").set_index("part").rename_axis("data")
    return table.assign(error=100 * (table["predicted"] - table["measured"]))


EXPERIMENTS = [
    Experiment(
        "wang-bhanu-check",
        "The model fitted to all scores against the measured rank-1 rate, and score correlations.",
        wang_bhanu.REAL_DATASETS,
        _check_model,
        wang_bhanu.list_input_paths,
    )
]
