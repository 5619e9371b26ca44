"""The report's tables and figure, from its analyses."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import ticker

from rankcast._files import compute_checksum
from rankcast.forecasting.backtesting import Backtest
from rankcast.forecasting.results import ThresholdForecast, format_fpir
from rankcast.metrics import format_threshold
from rankcast.plots.style import (
    DASHES,
    GREY,
    Figure,
    create_panels,
    escape_label,
    format_rate_axis,
)
from rankcast_book.chapters.your_scores.analysis import Analysis, Settings, collect_results
from rankcast_book.chapters.your_scores.decision import judge_requirement, recommend_systems
from rankcast_book.rendering.report import list_input_files

_LIBRARIES = ("rankcast", "numpy", "scipy", "pandas", "polars")
_ID_COLUMNS = ["probe", "subject", "other_subject", "best_non_mate"]
_DECISION_COLUMNS = ["threshold", "fpir", "fnir", "fnir_lower", "fnir_upper"]


def format_interval(value: float, lower: float, upper: float, *, pattern: str = ".1%") -> str:
    """Format an estimate and its interval as "12.0% (9.5% to 15.1%)"."""
    return (
        "n/a" if pd.isna(value) else f"{value:{pattern}} ({lower:{pattern}} to {upper:{pattern}})"
    )


def build_decision_table(
    analyses: Sequence[Analysis], comparison: Analysis, settings: Settings
) -> pd.DataFrame:
    """Return the report's first table, as text: a row for each system, the best first."""
    thresholds, forecasts = (collect_results(analyses, s) for s in ("threshold", "forecast"))
    systems = pd.DataFrame({name: result.table.iloc[0] for name, result in thresholds.items()}).T
    systems = systems.reindex([a.name for a in analyses], columns=_DECISION_COLUMNS).astype(float)
    differences = comparison.results.get("differences")
    recommendations = recommend_systems(
        systems, differences and differences.table, settings.fpir, settings.max_fnir
    )
    rows = {}
    for name, recommendation in recommendations.items():
        system = systems.loc[name]
        row = rows[name] = {"Advice": recommendation}
        if settings.max_fnir is not None:
            row[f"FNIR at most {100 * settings.max_fnir:g}%"] = judge_requirement(
                system, settings.fpir, settings.max_fnir
            )
        row["Threshold"] = _format_acceptance_rule(thresholds.get(name))
        row["FNIR"] = format_interval(*system[["fnir", "fnir_lower", "fnir_upper"]])
        row["FPIR"] = format_fpir(system["fpir"])
        row["Rank-1 rate"] = "n/a"
        if name in forecasts:
            rates = forecasts[name].table.set_index("gallery_size").loc[settings.gallery_size]
            row["Rank-1 rate"] = format_interval(*rates[["rate", "lower", "upper"]])
    return pd.DataFrame(rows).T.rename_axis("System")


def _format_acceptance_rule(result: ThresholdForecast | None) -> str:
    """Return the scores that a threshold forecast accepts, such as "0.83 or more"."""
    if result is None:
        return "n/a"
    threshold = format_threshold(result.table["threshold"].iloc[0], result.direction)
    return f"{threshold} or {'more' if result.direction == 'similarity' else 'less'}"


def build_threshold_table(analyses: Sequence[Analysis]) -> pd.DataFrame:
    """Return each system's threshold and that threshold's interval, as text."""
    rows = {
        name: {
            "accept scores of": _format_acceptance_rule(result),
            "interval": "{threshold_lower:.4g} to {threshold_upper:.4g}".format(
                **result.table.iloc[0]
            ),
        }
        for name, result in collect_results(analyses, "threshold").items()
    }
    return pd.DataFrame(rows).T.rename_axis("system")


def build_difference_table(differences: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `compare_matchers` as text, with a row for each pair of systems."""
    rows: dict[str, dict[str, str]] = {}
    for row in differences.itertuples():
        column = {"fnir": "FNIR", "rate": "Rank-1 rate"}[row.metric]
        points = (100 * value for value in (row.difference, row.lower, row.upper))
        pair = rows.setdefault(f"{row.first} minus {row.second}", {})
        pair[column] = format_interval(*points, pattern="+.1f")
    return pd.DataFrame(rows).T.rename_axis("Pair")


def build_group_table(groups: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `forecast_error_rates` as text, with a row for each group."""
    rows = [
        {
            "group": str(row.group),
            "FPIR": format_interval(row.fpir, row.fpir_lower, row.fpir_upper, pattern=".2%"),
            "FNIR": format_interval(row.fnir, row.fnir_lower, row.fnir_upper),
        }
        for row in groups.itertuples()
    ]
    return pd.DataFrame(rows)


def build_method_table(methods: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `compare_fusion` as text, with each gain in percentage points."""
    gains = 100 * methods[["gain", "gain_lower", "gain_upper"]].to_numpy()
    return pd.DataFrame(
        {
            "system": methods["name"],
            "rank-1 rate": methods["rate"].map("{:.1%}".format),
            "gain in points": [format_interval(*gain, pattern="+.1f") for gain in gains],
        }
    )


def build_backtest_table(backtests: Mapping[str, Backtest]) -> pd.DataFrame:
    """Return the back-tests' errors and coverage, with a row for each matcher and pilot size."""
    table = concatenate_tables({name: backtest.summary for name, backtest in backtests.items()})
    table = table[["pilot_size", "pilots", "overall_error", "coverage", "width"]]
    return table.rename(columns={"overall_error": "error", "width": "interval width"})


def build_summary_table(analyses: Sequence[Analysis]) -> pd.DataFrame:
    """Return the counts of what was read, with a column for each matcher."""
    counts = {
        name: asdict(summary) for name, summary in collect_results(analyses, "summary").items()
    }
    table = pd.DataFrame(counts, dtype=object).dropna(how="all")
    table = table.rename({"coverage": "comparisons"})
    return table.rename(lambda row_name: row_name.replace("_", " "))


def build_settings_table(
    files: Sequence[str], options: Mapping[str, Any], settings: Settings
) -> pd.DataFrame:
    """Return what is needed to repeat a report: checksums, `options`, settings and versions."""
    paths = list_input_files(files, options)
    items = [(f"SHA-256 of {Path(path).name}", compute_checksum(path)) for path in paths]
    items += [
        (name.replace("_", " "), str(value))
        for name, value in {**options, **asdict(settings)}.items()
        if value is not None and value not in paths
    ]
    items += [("Python", platform.python_version()), *((n, version(n)) for n in _LIBRARIES)]
    return pd.DataFrame(items, columns=["item", "value"])


def concatenate_tables(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return several matchers' tables as one, indexed by matcher name."""
    return pd.concat(tables, names=["matcher"]).droplevel(1)


def select_id_columns(table: pd.DataFrame, show_ids: bool) -> pd.DataFrame:
    """Return `table`, without the columns that hold ids unless `show_ids` is set."""
    return table if show_ids else table.drop(columns=_ID_COLUMNS, errors="ignore")


def plot_trade_off(analyses: Sequence[Analysis], settings: Settings) -> Figure:
    """Plot each system's forecast FNIR against FPIR in the target gallery, with its interval."""
    figure, axes = create_panels(height=3.6 + 0.2 * len(analyses))
    for index, (name, result) in enumerate(collect_results(analyses, "trade-off").items()):
        table = result.table.sort_values("fpir")
        style = {"linestyle": DASHES[index % len(DASHES)], "marker": "."}
        (line,) = axes.plot(table["fpir"], table["fnir"], label=escape_label(name), **style)
        bounds = table["fnir_lower"], table["fnir_upper"]
        axes.fill_between(table["fpir"], *bounds, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.axvline(settings.fpir, color=GREY, linewidth=1, label="target FPIR")
    if settings.max_fnir is not None:
        axes.axhline(settings.max_fnir, color=GREY, linestyle=":", label="limit on FNIR")
    axes.set(xscale="log", xlabel=f"FPIR in a gallery of {settings.gallery_size:,}", ylim=(0, None))
    axes.xaxis.set_major_formatter(lambda fpir, _: format_fpir(fpir))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    format_rate_axis(axes, "FNIR")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
