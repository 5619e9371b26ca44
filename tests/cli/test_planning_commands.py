import json
import subprocess
import sys

import pandas as pd
import pytest

import rankcast as rc
from rankcast.cli import main


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    path = tmp_path_factory.mktemp("pilot") / "pilot.npz"
    rc.write_scores(rc.simulate.independent(200), path)
    return str(path)


def run_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_forecast_json_holds_library_tables(pilot, capsys):
    options = ["--gallery-size", "2,000", "1e4", "--fpir", "10%", "1%", "--threshold", "4"]
    output = run_json(capsys, "forecast", pilot, *options, "--rate", "0.6")
    scores, sizes = rc.read_scores(pilot), [2000, 10_000]
    expected = {
        "forecast": rc.forecast(scores, sizes),
        "thresholds": rc.forecast_threshold(scores, sizes, [0.1, 0.01]),
        "error_rates": rc.forecast_error_rates(scores, sizes, 4),
    }
    for key, result in expected.items():
        assert output[key] == result.table.to_dict("records")
    assert output["largest_gallery"]["cautious"] < output["largest_gallery"]["size"]


def test_forecast_gives_groups_at_common_threshold(pilot, tmp_path, capsys):
    path = tmp_path / "metadata.csv"
    pd.DataFrame({"subject": range(200), "sex": ["f", "m"] * 100}).to_csv(path, index=False)
    options = ["--gallery-size=5000", "--fpir=0.1", "--metadata", str(path), "--by", "sex"]
    output = run_json(capsys, "forecast", pilot, *options)
    assert [row["group"] for row in output["error_rates"]] == ["f", "m", "all"]
    assert output["error_rates"][2]["fpir"] == pytest.approx(0.1, rel=1e-3)
    output = run_json(capsys, "forecast", pilot, *options, "--group-weights", "f=100%", "m=0")
    first_group, _, pooled = output["error_rates"]
    assert pooled["fpir"] == pytest.approx(first_group["fpir"])
    assert pooled["fpir"] == pytest.approx(0.1, rel=0.02)


def test_compare_prints_library_table(pilot, tmp_path, capsys):
    other = str(tmp_path / "pilot.npz")
    rc.write_scores(rc.simulate.independent(200, separation=6, seed=1), other)
    output = run_json(capsys, "compare", pilot, other, "--gallery-size", "5000")
    matchers = {path: rc.read_scores(path) for path in (pilot, other)}
    assert output["comparison"] == rc.compare_matchers(matchers, 5000).table.to_dict("records")
    assert main(["compare", pilot, "--gallery-size", "5000"]) == 2


def test_baseline_method_has_no_interval(pilot, capsys):
    output = run_json(capsys, "forecast", pilot, "--gallery-size", "900", "--method", "kde")
    assert output["forecast"][0]["lower"] is None


@pytest.mark.parametrize("command", ["forecast", "size"])
def test_output_starts_with_input_summary(pilot, capsys, command):
    assert main([command, pilot, "--gallery-size", "5000"]) == 0
    output = capsys.readouterr().out
    assert output.index("200 probes") < output.index("90% interval")


def test_size_plans_distractors(pilot, capsys):
    output = run_json(capsys, "size", pilot, "--gallery-size", "50000")
    assert [row["distractor_count"] for row in output["distractor_plan"]] == [1000, 10_000]
    assert output["distractor_plan"][1]["fnir_width"] < output["plan"][0]["fnir_width"]


def test_one_sided_size_matches_paper(capsys):
    assert run_json(capsys, "size", "--sides", "1")["pilot_size"] == 417


@pytest.mark.parametrize("size", ["0", "-5", "1.5", "30.000", "many"])
def test_invalid_gallery_size_is_usage_error(pilot, size):
    with pytest.raises(SystemExit, match="2"):
        main(["forecast", pilot, f"--gallery-size={size}"])


def test_help_imports_no_numerical_library():
    program = "import sys, rankcast.cli as c; c.build_parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "pandas", "polars", "joblib"} & set(modules)


def test_baseline_method_with_planning_option_raises(pilot, capsys):
    assert main(["forecast", pilot, "--gallery-size=900", "--method=kde", "--rate=0.6"]) == 2
    assert "default method" in capsys.readouterr().err
