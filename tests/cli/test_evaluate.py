import json
import subprocess
import sys

import pytest

from rankcast.cli import build_parser, main
from rankcast.cli.inputs import get_read_options

MATRIX = ",a,b,c\na,0.9,0.2,0.1\nb,0.5,0.5,0.1\nc,0.7,,0.6\n"


@pytest.fixture
def evaluate(tmp_path, capsys):
    def evaluate(content, *options):
        (tmp_path / "scores.csv").write_text(content)
        status = main(["evaluate", str(tmp_path / "scores.csv"), *options])
        return status, *capsys.readouterr()

    return evaluate


def test_json_holds_what_was_read_and_the_rates(evaluate):
    result = json.loads(evaluate(MATRIX, "--json")[1])
    assert (result["probes"], result["gallery_size"], result["missing_scores"]) == (3, 3, 1)
    assert result["cmc"] == {"1": 0.5, "2": 1, "3": 1}
    assert result["cmc_interval"]["1"][0] < 0.5 < result["cmc_interval"]["1"][1]
    assert result["eer_interval"][0] < result["eer"] < result["eer_interval"][1]
    lost = json.loads(evaluate(MATRIX, "--json", "--ties", "lose")[1])
    assert lost["cmc"]["1"] == pytest.approx(1 / 3)


def test_table_follows_the_input_summary(evaluate):
    out = evaluate(MATRIX, "--rank", "1", "--rank", "7")[1]
    assert out.startswith("scores.csv: 3 probes against 3 subjects.")
    assert all(text in out for text in ("inferred", "1 probe with a tied mate", "50.00%", "Rank 7"))


def test_a_top_k_list_has_no_later_ranks_and_no_equal_error_rate(evaluate):
    rows = "probe,gallery,score\na,a,9\na,b,1\nb,c,5\nb,d,4\n"
    result = json.loads(evaluate(rows, "--json")[1])
    assert (result["cmc"], result["eer"], result["top_k"]) == ({"1": 0.5, "2": 0.5}, None, 2)
    assert evaluate(rows, "--rank", "3")[0] == 2


def test_bad_input_prints_only_a_message(evaluate):
    status, out, err = evaluate(MATRIX.replace("0.6", "x"), "--json")
    assert (status, out) == (2, "")
    assert "line 4" in err


def test_only_the_options_that_were_given_reach_the_reader():
    given = "evaluate f --distances --score-column d --top-k 0 --no-all-against-all"
    assert get_read_options(build_parser().parse_args(given.split())) == {
        "higher_is_better": False,
        "columns": {"score": "d"},
        "top_k": 0,
        "all_against_all": False,
    }


def test_the_command_loads_no_slow_library(tmp_path):
    (tmp_path / "scores.csv").write_text(MATRIX)
    code = (
        "import sys, rankcast.cli; rankcast.cli.main(['evaluate', 'scores.csv']);"
        "sys.exit(' '.join({'pandas', 'scipy', 'numba', 'joblib'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_fpir_reports_the_threshold_fnir_and_search_counts(evaluate):
    rows = ",a,b,c\na,9,1,2\nb,3,5,1\nc,1,4,8\nx,6,1,1\n"
    result = json.loads(evaluate(rows, "--fpir", "10%", "25%", "--json")[1])["open_set"]
    assert [(row["threshold"], row["fpir"]) for row in result] == [(8, 0), (5, 0.25)]
    assert [row["fnir"] for row in result] == pytest.approx([1 / 3, 0])
    out = evaluate(rows, "--fpir", "10%")[1]
    assert "FNIR at FPIR 10%" in out
    assert "1 non-mated probes and 3 mated probes" in out


def test_sampled_pairs_have_no_cmc_and_report_failures_apart(evaluate):
    rows = "probe,gallery,score\na,a,9\na,b,1\nb,b,\nb,c,5\nc,c,7\nd,d,8\nd,a,2\n"
    result = json.loads(evaluate(rows, "--coverage", "sampled", "--json")[1])
    assert (result["cmc"], result["eer"], result["failure_to_acquire_rate"]) == ({}, 0, 0.25)
    assert evaluate(rows, "--coverage", "sampled", "--rank", "1")[0] == 2
