import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rankcast as rc
from rankcast import prediction
from rankcast_book.paths import get_project_root


def compute_brute_force_risk(size, margin, sides):
    """Return the error probability, maximised over rates on both sides of each discontinuity."""
    counts = np.arange(size + 1)
    rates = (counts / size + np.array([[-margin], [margin]]) + [[[-1e-10]], [[1e-10]]]).ravel()
    rates = rates[(rates > 0) & (rates < 1), None]
    errors = rates - counts / size
    exceeds_margin = (abs(errors) if sides == 2 else errors) > margin
    return (stats.binom.pmf(counts, size, rates) * exceeds_margin).sum(axis=1).max()


def test_pilot_size_reproduces_table_2():
    table = pd.read_csv(get_project_root() / "data/papers/wang-bhanu-table-2.csv")
    sizes = [rc.pilot_size(row.margin, 1 - row.risk, sides=1) for row in table.itertuples()]
    assert sizes == table["size"].tolist() == [417, 937, 320, 720, 264, 593]


def test_pilot_size_is_two_sided_by_default():
    assert rc.pilot_size() == 513


def test_chebyshev_sizes_match_closed_form():
    assert prediction.compute_halved_chebyshev_size(0.06, 0.85) == 232
    assert prediction.compute_chebyshev_size(0.1, 0.9, sides=2) == 250
    assert prediction.compute_chebyshev_size(0.1, 0.9, sides=1) == 225
    assert prediction.compute_chebyshev_size(0.1, 0.9, rate=0.9) == 90


def test_chernoff_confidence_matches_closed_form():
    assert prediction.compute_chernoff_confidence(300, 0.06, sides=1) == pytest.approx(
        0.885, abs=5e-4
    )


@given(st.integers(1, 150), st.sampled_from([0.013, 0.06, 0.1, 0.27]), st.sampled_from([1, 2]))
def test_worst_case_risk_matches_brute_force(size, margin, sides):
    expected = compute_brute_force_risk(size, margin, sides)
    assert prediction.compute_worst_case_risk(size, margin, sides) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize(("margin", "confidence"), [(0.1, 0.9), (0.13, 0.99), (0.3, 0.8)])
def test_exact_size_is_one_above_largest_insufficient_size(margin, confidence, sides):
    sizes = range(1, rc.pilot_size(margin, confidence, sides) + 1)
    failing = [n for n in sizes if compute_brute_force_risk(n, margin, sides) > 1 - confidence]
    assert prediction.compute_exact_size(margin, confidence, sides) == failing[-1] + 1


@given(st.floats(0.001, 0.9), st.floats(0.01, 0.9999), st.sampled_from([1, 2]))
def test_no_valid_bound_is_below_the_exact_size(margin, confidence, sides):
    sizes = prediction.compute_pilot_sizes(margin, confidence, sides)
    sizes.pop("chebyshev-halved", None)
    assert sizes["exact"] == min(sizes.values())


@pytest.mark.parametrize(
    ("options", "parameter_name"),
    [({"margin": 6}, "margin"), ({"confidence": 95}, "confidence"), ({"sides": 3}, "sides")],
)
def test_pilot_size_rejects_out_of_range_arguments(options, parameter_name):
    with pytest.raises(rc.InputError, match=parameter_name):
        rc.pilot_size(**options)
