"""The chapter's tables. The ledger quotes the same functions."""

import numpy as np
import pandas as pd

from rankcast import fingerprints
from rankcast.fingerprints.verification import FEATURE_NAMES
from rankcast.formats.prints import Print
from rankcast_book.chapters.distortion.experiments import PAPER_G, PAPER_IMAGE_SIZE
from rankcast_book.recording import load_recorded_result

TEST_MINUTIA_COUNT = 2000

_MATCHER_LABELS = {
    "held-out": "Triangles, held-out SD4",
    "refitted": "The same, refitted weights",
    "bozorth3": "Bozorth3, held-out SD4",
    "all": "Triangles, all of SD4",
    "simulated": "Triangles, simulated",
}
_LOSS_LABELS = {"loss/all": "Half of 2,000", "loss/held-out": "All 400 held-out"}


def count_distorted_minutiae(seed: int = 0) -> pd.DataFrame:
    """Return, for each step at the paper's g, how many minutiae change and how many as it says."""
    rng = np.random.default_rng(seed)
    x, y, angle = rng.uniform(0, (*PAPER_IMAGE_SIZE, 360), (TEST_MINUTIA_COUNT, 3)).T
    clean = Print.of(x, y, angle, rng.choice([-1, 1], TEST_MINUTIA_COUNT), 1)
    perturbed, occluded, cluttered = (
        fingerprints.distort(clean, PAPER_G, step, PAPER_IMAGE_SIZE, seed)
        for step in fingerprints.DISTORTIONS
    )
    distances = abs(perturbed.x - x) + abs(perturbed.y - y)
    rotations = abs((perturbed.angle - angle + 180) % 360 - 180)
    changes = np.array([distances, rotations / 3, perturbed.minutia_type != clean.minutia_type])
    clutter = cluttered.take(~np.isin(cluttered.x, x))
    added = np.column_stack([clutter.x, clutter.y, clutter.angle])
    is_in_region = ((added >= (50, 60, 10)) & (added <= (450, 480, 350))).all(axis=1)
    counts = [
        ((changes > 1e-9).any(axis=0).sum(), np.isclose(changes, 1).all(axis=0).sum()),
        ((~np.isin(x, occluded.x)).sum(), len(clean) - len(occluded)),
        (len(clutter), is_in_region.sum()),
    ]
    index = pd.Index(fingerprints.DISTORTIONS, name="step")
    return pd.DataFrame(counts, index, ["affected", "as_specified"])


def load_accuracy_table() -> pd.DataFrame:
    """Return the recorded accuracy of each matcher, indexed by its label."""
    table = load_recorded_result("fingerprint-matcher").set_index("part")
    table = table[["fingers", "rate", "lower", "upper", "equal_error_rate"]]
    return table.rename(index=_MATCHER_LABELS).rename_axis("matcher")


def load_weight_table() -> pd.DataFrame:
    """Return the shipped and the refitted weight of each feature."""
    table = load_recorded_result("fingerprint-matcher").set_index("part")
    table = table.loc[["held-out", "refitted"], list(FEATURE_NAMES)].T
    table.index = table.index.str.replace("_", " ")
    return table.set_axis(["shipped", "refitted"], axis=1).rename_axis("feature")


def load_loss_table() -> pd.DataFrame:
    """Return the recorded rank-1 rates before and after distortion at the paper's g."""
    table = load_recorded_result("fingerprint-distortion").set_index("part")
    table = table.loc[list(_LOSS_LABELS), ["clean_rate", "rate", "loss", "lower", "upper"]]
    return table.rename(index=_LOSS_LABELS).rename_axis("distorted fingers")


def load_distortion_curves() -> pd.DataFrame:
    """Return the recorded SD4 rates in the layout of `measure_distortion_curves`."""
    table = load_recorded_result("fingerprint-distortion").set_index("part")
    rows = table.dropna(subset="g")
    curves = rows.pivot(index="g", columns="distortion", values="rate")[rows["distortion"].unique()]
    curves.loc[0] = table.loc["loss/held-out", "clean_rate"]
    return curves.sort_index()


def load_group_backtest() -> pd.DataFrame:
    """Return the recorded SD4 result of `backtest_group_model`."""
    return load_recorded_result("fingerprint-distortion").query("part == 'forecast'")


def select_endpoint_errors(backtest: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `backtest` for the largest gallery with no or all fingers distorted."""
    is_largest = backtest["gallery_size"] == backtest["gallery_size"].max()
    rows = backtest.loc[is_largest & backtest["distorted_fraction"].isin([0, 1])]
    rows = rows[["distorted_fraction", "forecast", "measured"]]
    return rows.assign(error_in_points=100 * (rows["forecast"] - rows["measured"]))
