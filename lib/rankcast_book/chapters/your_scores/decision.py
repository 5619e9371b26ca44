"""Which system to deploy, judged by FNIR at its advised threshold in the target gallery."""

import pandas as pd

# Discrete scores rarely give the target FPIR exactly, so up to this multiple of it is accepted.
FPIR_TOLERANCE = 1.5


def judge_requirement(system: pd.Series, fpir: float, max_fnir: float) -> str:
    """Return "pass", "fail" or "undetermined", from the interval of the system's FNIR.

    `system` is a row of `forecast_threshold`'s table. One that cannot meet `fpir` fails.
    """
    if system["fpir"] > FPIR_TOLERANCE * fpir or system["fnir_lower"] > max_fnir:
        return "fail"
    return "pass" if system["fnir_upper"] <= max_fnir else "undetermined"


def recommend_systems(
    systems: pd.DataFrame, differences: pd.DataFrame | None, fpir: float, max_fnir: float | None
) -> dict[str, str]:
    """Return a recommendation for each system, in order from the best system to the worst.

    Parameters
    ----------
    systems : DataFrame
        A row for each system, indexed by name, with fpir, fnir, fnir_lower and fnir_upper.
        They are NaN for a system with no forecast.
    differences : DataFrame or None
        The table of `compare_matchers`. Without it, two systems differ only if their own
        intervals do not overlap.
    fpir : float
        Target false positive identification rate.
    max_fnir : float or None
        Largest acceptable false negative identification rate.

    Returns
    -------
    dict of str to str
    """
    exclusions = {}
    for name, system in systems.sort_values("fnir", kind="stable").iterrows():
        if pd.isna(system["fnir"]):
            exclusions[name] = "Undetermined: these scores give no forecast of FNIR."
        elif system["fpir"] > FPIR_TOLERANCE * fpir:
            exclusions[name] = "Do not choose: no threshold meets the target FPIR."
        elif max_fnir is not None and judge_requirement(system, fpir, max_fnir) == "fail":
            exclusions[name] = "Do not choose: its FNIR is above your limit."
        elif system["fnir_lower"] >= 1:
            exclusions[name] = "Do not choose: it would miss every search."
    eligible = systems.drop(list(exclusions)).sort_values("fnir", kind="stable")
    if eligible.empty:
        return exclusions

    best, *others = eligible.index
    tied = [name for name in others if not _has_lower_fnir(best, name, systems, differences)]
    if tied:
        advice = f"Undetermined: the lowest FNIR, but not clearly below that of {', '.join(tied)}."
    elif max_fnir is not None and judge_requirement(systems.loc[best], fpir, max_fnir) != "pass":
        prefix = "the lowest FNIR, but it" if others else "its FNIR"
        advice = f"Undetermined: {prefix} may be above your limit. Test more subjects."
    elif others:
        advice = "Choose this: it has the lowest FNIR."
    elif max_fnir is not None:
        advice = "Choose this: it meets your limit on FNIR."
    else:
        advice = "Use this threshold, if its FNIR is acceptable."
    recommendations = {best: advice}
    for name in others:
        recommendations[name] = (
            f"Undetermined: this test cannot tell it from {best}."
            if name in tied
            else f"Do not choose: its FNIR is higher than that of {best}."
        )
    return recommendations | exclusions


def _has_lower_fnir(
    first: str, second: str, systems: pd.DataFrame, differences: pd.DataFrame | None
) -> bool:
    """Return whether the interval of `first`'s FNIR minus `second`'s lies below zero."""
    if differences is None:
        return systems.at[first, "fnir_upper"] < systems.at[second, "fnir_lower"]
    pairs = differences[differences["metric"] == "fnir"].set_index(["first", "second"])
    if (first, second) in pairs.index:
        return pairs.at[(first, second), "upper"] < 0
    return pairs.at[(second, first), "lower"] > 0
