"""The report's recommendation, on forecasts written by hand."""

import numpy as np
import pandas as pd
import pytest

from rankcast_book.chapters.your_scores.decision import judge_requirement, recommend_systems

SYSTEMS = pd.DataFrame(
    {
        "good": [0.01, 0.10, 0.05, 0.20],
        "close": [0.01, 0.15, 0.08, 0.25],
        "poor": [0.01, 0.50, 0.40, 0.60],
        "saturated": [0.30, 0.01, 0.00, 0.02],
        "unknown": [np.nan] * 4,
    },
    index=["fpir", "fnir", "fnir_lower", "fnir_upper"],
).T


def list_decisions(names, differences=None, max_fnir=None):
    """Return each system's name and the words before its recommendation's colon, in order."""
    recommendations = recommend_systems(SYSTEMS.loc[names], differences, 0.01, max_fnir)
    return [(name, text.split(":")[0]) for name, text in recommendations.items()]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("good", "pass"),
        ("close", "undetermined"),
        ("poor", "fail"),
        ("saturated", "fail"),
        ("unknown", "undetermined"),
    ],
)
def test_requirement_is_judged_by_interval_and_achieved_fpir(name, expected):
    assert judge_requirement(SYSTEMS.loc[name], 0.01, 0.2) == expected


def test_lowest_fnir_is_chosen_only_among_systems_that_meet_fpir():
    assert list_decisions(["saturated", "poor", "good"]) == [
        ("good", "Choose this"),
        ("poor", "Do not choose"),
        ("saturated", "Do not choose"),
    ]


@pytest.mark.parametrize(
    ("pair", "interval", "expected"),
    [
        (("good", "close"), (-0.08, -0.02), "Choose this"),
        (("close", "good"), (0.02, 0.08), "Choose this"),
        (("good", "close"), (-0.11, 0.01), "Undetermined"),
        (("close", "good"), (-0.01, 0.11), "Undetermined"),
    ],
)
def test_paired_interval_decides_between_overlapping_systems(pair, interval, expected):
    differences = pd.DataFrame(
        [(*pair, "rate", -0.5, -0.4), (*pair, "fnir", *interval)],
        columns=["first", "second", "metric", "lower", "upper"],
    )
    assert list_decisions(["close", "good"], differences)[0] == ("good", expected)


@pytest.mark.parametrize(
    ("max_fnir", "expected"),
    [(0.3, "Choose this"), (0.15, "Undetermined"), (0.01, "Do not choose")],
)
def test_best_system_is_chosen_only_if_it_passes(max_fnir, expected):
    assert list_decisions(["poor", "good"], max_fnir=max_fnir)[0] == ("good", expected)
