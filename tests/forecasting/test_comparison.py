import numpy as np
import pytest

import rankcast as rc


def test_difference_interval_covers_closed_form_and_beats_separate_intervals():
    size, covered_count = 10_000, 0
    expected = rc.simulate.true_rate(size, 4.5) - rc.simulate.true_rate(size, 4)
    for seed in range(10):
        # Equal seeds share their noise, as two matchers on the same samples do.
        matchers = {str(s): rc.simulate.independent(200, s, seed) for s in (4.5, 4)}
        row = rc.compare_matchers(matchers, size).table.iloc[0]
        first, second = (rc.forecast(scores, size).table.iloc[0] for scores in matchers.values())
        assert row["difference"] == pytest.approx(first["rate"] - second["rate"])
        separate_widths = [part["upper"] - part["lower"] for part in (first, second)]
        assert row["upper"] - row["lower"] < np.hypot(*separate_widths)
        covered_count += row["lower"] < expected < row["upper"]
    assert covered_count >= 9


def test_equal_matchers_are_seldom_declared_different():
    tables = [
        rc.compare_matchers(
            {name: rc.simulate.independent(150, 5, 2 * seed + i) for i, name in enumerate("ab")},
            30_000,
        ).table
        for seed in range(20)
    ]
    assert np.mean([table["verdict"] != "undetermined" for table in tables], axis=0).max() <= 0.1


def test_verdict_names_better_matcher_for_both_metrics():
    weak, strong = rc.simulate.independent(300, 3), rc.simulate.independent(300, 6, seed=1)
    distances = rc.ScoreSet.from_matrix(5 - 10 * strong.to_matrix())
    table = rc.compare_matchers({"weak": weak, "strong": distances, "same": strong}, 5000).table
    assert table["metric"].tolist() == ["rate", "fnir"] * 3
    assert table["verdict"].tolist() == ["second"] * 4 + ["undetermined"] * 2
    assert table["difference"][0] < 0 < table["difference"][1]


def test_three_templates_beat_one():
    rng, ids = np.random.default_rng(0), np.arange(300)
    identities = rng.normal(size=(300, 48))
    probes, *templates = identities + rng.normal(size=(4, 300, 48))
    matchers = {
        "three": rc.ScoreSet.from_embeddings(probes, np.vstack(templates), ids, np.tile(ids, 3)),
        "one": rc.ScoreSet.from_embeddings(probes, templates[0], ids, ids),
    }
    assert rc.compare_matchers(matchers, 3000).table["verdict"][0] == "first"


def test_probes_are_paired_by_subject_id():
    first, second = (rc.simulate.independent(100, separation) for separation in (3, 3.3))
    shuffled = second.take(np.random.default_rng(0).permutation(100))
    expected, actual = (
        rc.compare_matchers({"a": first, "b": b}, 2000).table[["lower", "upper"]].to_numpy()
        for b in (second, shuffled)
    )
    assert actual == pytest.approx(expected)
    assert "only one of" in repr(rc.compare_matchers({"a": first, "b": second.sample(80)}, 2000))


def test_single_matcher_raises():
    with pytest.raises(rc.InputError, match="two or more"):
        rc.compare_matchers({"a": rc.simulate.independent(30)}, 1000)
