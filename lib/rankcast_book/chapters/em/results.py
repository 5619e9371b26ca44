"""EM on a known mixture, and the paper's Table 1 and Figure 2 on real scores."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from rankcast import prediction
from rankcast._typing import FloatArray
from rankcast.prediction import Mixture
from rankcast.scores import ScoreSet
from rankcast_book.chapters import wang_bhanu
from rankcast_book.recording import Experiment

TRUE_MIXTURE = Mixture.from_components(weights=[0.7, 0.3], means=[2, 6], stds=[1, 1.5])
SAMPLE_SIZE = 3000
SELECTION_SAMPLE_COUNT = 40

_RECORDED_DATASETS = (wang_bhanu.BSSR1_FINGER, wang_bhanu.SD4)


def compare_fits(
    scores: FloatArray, seed: int, other_fits: Mapping[str, Mixture] | None = None
) -> pd.DataFrame:
    """Tabulate `other_fits`, the library's two-component fit of `scores` and `TRUE_MIXTURE`."""
    library_fit = prediction.fit_mixture(scores, max_components=2, seed=seed)
    mixtures = {**(other_fits or {}), "library": library_fit, "true": TRUE_MIXTURE}
    return pd.DataFrame(
        [
            (mixture.weights[0], *mixture.means[[0, -1]], mixture.compute_log_density(scores).sum())
            for mixture in mixtures.values()
        ],
        pd.Index(mixtures, name="mixture"),
        ["first weight", "first mean", "second mean", "log-likelihood"],
    )


def count_selected_components(seed: int) -> pd.DataFrame:
    """Summarise the selected number of components over samples of `TRUE_MIXTURE`, by size."""
    rows = []
    for size in (100, 300, SAMPLE_SIZE):
        samples = TRUE_MIXTURE.sample((SELECTION_SAMPLE_COUNT, size), seed)
        counts = [len(prediction.fit_mixture(sample, seed=seed)) for sample in samples]
        rows.append((size, min(counts), max(counts), counts.count(len(TRUE_MIXTURE))))
    columns = ["scores", "minimum", "maximum", "correct"]
    return pd.DataFrame(rows, columns=columns).set_index("scores")


def build_mixture_table(scores: ScoreSet, pilot_sizes: Sequence[int], seed: int) -> pd.DataFrame:
    """Return Table 1: the mated scores' mixture for nested pilots, in the matcher's units."""
    rows = []
    for size in pilot_sizes:
        mated = prediction.fit_model(scores.sample(size, seed), seed).mated
        components = zip(scores.sign * mated.means, mated.stds**2, mated.weights, strict=True)
        rows += [(size, number, *values) for number, values in enumerate(sorted(components), 1)]
    return pd.DataFrame(rows, columns=["pilot", "component", "mean", "variance", "weight"])


def parse_mixture_table(table: pd.DataFrame) -> dict[int, Mixture]:
    """Return the mixture of each pilot size in a Table 1, with normalised weights."""
    return {
        size: Mixture.from_components(rows["weight"], rows["mean"], np.sqrt(rows["variance"]))
        for size, rows in table.groupby("pilot")
    }


def compute_mass_below_mean(mixture: Mixture) -> float:
    """Return the probability of a score below the mean of `mixture`, a measure of skewness."""
    return 1 - float(mixture.compute_survival(mixture.weights @ mixture.means))


def summarize_published_mixtures() -> pd.DataFrame:
    """Return the component count, weight sum and mass below the mean of the paper's mixtures."""
    table = wang_bhanu.load_published_table("table-1")
    summary = table.groupby("pilot")["weight"].agg(components="size", weight_sum="sum")
    mixtures = parse_mixture_table(table).values()
    return summary.assign(mass_below_mean=list(map(compute_mass_below_mean, mixtures)))


def summarize_recorded_mixtures(repeats: pd.DataFrame) -> pd.DataFrame:
    """Compare the mated mixtures of the recorded `repeats` with the paper's, by data set."""
    published_counts = summarize_published_mixtures()["components"]
    in_range = repeats["component_count"].between(published_counts.min(), published_counts.max())
    by_dataset = repeats.assign(in_range=in_range).groupby("data", sort=False)
    return by_dataset.agg(
        median_components=("component_count", "median"),
        in_published_range=("in_range", "mean"),
        mass_below_mean=("mass_below_mean", "mean"),
    )


def compare_tails(non_mated_scores: FloatArray, mixture: Mixture) -> pd.DataFrame:
    """Return the empirical and the fitted survival function by score. A tie counts as half."""
    values, counts = np.unique(non_mated_scores, return_counts=True)
    survival = 1 - (counts.cumsum() - counts / 2) / counts.sum()
    indices = np.unique(values.searchsorted(np.linspace(values[0], values[-1], 60)))
    columns = {"measured": survival[indices], "fitted": mixture.compute_survival(values[indices])}
    return pd.DataFrame(columns, values[indices])


def _fit_real_mixtures(name: str, seed: int) -> pd.DataFrame:
    """Return Table 1 for the real data set `name`."""
    return build_mixture_table(wang_bhanu.load_population(name), (100, 200, 300), seed)


EXPERIMENTS = [
    Experiment(
        "wang-bhanu-mixtures",
        "The paper's Table 1: the mated scores' mixtures at pilots of 100, 200 and 300.",
        _RECORDED_DATASETS,
        _fit_real_mixtures,
        partial(wang_bhanu.list_input_paths, _RECORDED_DATASETS),
    )
]
