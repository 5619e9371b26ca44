"""FPIR and FNIR by group at one threshold, in a deployment whose mix differs from the pilot's.

A group's tails come from the tail model, run on that group's probes. A new mix changes how many
enrolled subjects resemble those probes, which acts as a change in their gallery size.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from rankcast._typing import FloatArray
from rankcast.forecasting.fnir import compute_fnir_columns, estimate_fnir
from rankcast.forecasting.fpir import FPIR_RANGE, FpirCurve
from rankcast.forecasting.group_labels import (
    POOLED_LABEL,
    GroupLabels,
    assign_groups,
    compute_group_fractions,
    validate_group_weights,
)
from rankcast.forecasting.intervals import RateEstimate
from rankcast.forecasting.tail_model import TailModel, fit_tail_model
from rankcast.scores import ScoreSet

MIN_GROUP_SUBJECT_COUNT = 20
"""A smaller group uses the tails that the pooled model gives its probes."""
_COMPOSITION_PAIR_COUNT = 200


def _estimate_tail_composition(model: TailModel, labels: GroupLabels, group: int) -> FloatArray:
    """Return each gallery group's fraction of the highest non-mated scores of a group's probes.

    One pseudo-observation in the gallery's own mix keeps every fraction above zero.
    """
    rows = labels.probe_groups[model.probe_indices] == group
    subject_indices = model.top_subject_indices[rows].ravel()
    gallery_groups = np.where(subject_indices >= 0, labels.gallery_groups[subject_indices], -1)
    top_scores = model.summary.top_scores[rows].ravel()[gallery_groups >= 0]
    gallery_groups = gallery_groups[gallery_groups >= 0]
    pair_count = min(_COMPOSITION_PAIR_COUNT, 2 * int(rows.sum()))
    is_high = top_scores >= np.sort(top_scores)[-pair_count:].min(initial=np.inf)
    counts = np.bincount(gallery_groups[is_high], minlength=len(labels.labels))
    smoothed = counts + compute_group_fractions(labels.gallery_groups, len(labels.labels))
    return smoothed / smoothed.sum()


def _shift_interval(columns: dict[str, float], fpir: float) -> dict[str, float]:
    """Move FPIR's interval so that it lies around `fpir`, with the same width in log odds."""
    values = logit(np.clip([*columns.values(), fpir], *FPIR_RANGE))
    return dict(zip(columns, expit(values[:3] - values[0] + values[3]), strict=True))


@dataclass(frozen=True)
class GroupModel:
    """A tail model and an effective gallery size for each group that has probes.

    Attributes
    ----------
    labels : GroupLabels
    models : dict
        From group index to the tails of its probes.
    size_factors : dict
        From group index to the deployment's exceedances over those in a gallery of the pilot's mix.
    weights : ndarray of shape (group_count,), optional
        The deployment's mix, if it was given.
    notes : tuple of str
    """

    labels: GroupLabels
    models: dict[int, TailModel]
    size_factors: dict[int, float]
    weights: FloatArray | None
    notes: tuple[str, ...]

    @classmethod
    def fit(
        cls,
        scores: ScoreSet,
        groups: "pd.Series | Mapping[Any, Any] | None",
        group_weights: Mapping[Any, float] | None,
    ) -> "GroupModel":
        """Model each group in `groups`, for the mix `group_weights` or else the pilot's."""
        labels, pooled_model = assign_groups(scores, groups), fit_tail_model(scores)
        weights = None if group_weights is None else validate_group_weights(group_weights, labels)
        gallery_fractions = compute_group_fractions(labels.gallery_groups, len(labels.labels))
        models, size_factors, notes = {}, {}, []
        for group in np.unique(labels.probe_groups[labels.probe_groups >= 0]).tolist():
            modelled = pooled_model.probe_indices
            probe_indices = modelled[labels.probe_groups[modelled] == group]
            subject_count = len(np.unique(scores.probe_subject_indices[probe_indices]))
            models[group], size_factors[group] = pooled_model, 1.0
            if subject_count >= MIN_GROUP_SUBJECT_COUNT:
                models[group] = fit_tail_model(scores, probe_indices)
            else:
                notes.append(
                    f'The group "{labels.labels[group]}" has probes of only {subject_count} '
                    "subjects, so its rates are drawn towards those of all groups."
                )
            if weights is not None:
                composition = _estimate_tail_composition(pooled_model, labels, group)
                size_factors[group] = composition @ (weights / gallery_fractions.clip(min=1e-12))
        if unlabelled_count := np.count_nonzero(labels.probe_groups < 0):
            notes.append(f"{unlabelled_count:,} probes have no label, and are in no group's row.")
        if weights is not None and (fraction := np.mean(labels.gallery_groups < 0)) >= 0.05:
            notes.append(
                f"{fraction:.0%} of the enrolled subjects have no label, and are assumed to have "
                "the mix of the labelled ones."
            )
        return cls(labels, models, size_factors, weights, tuple(notes))

    def _create_curve(self, pooled: FpirCurve, group: int, size_factor: float) -> FpirCurve:
        probe_indices = np.flatnonzero(self.labels.probe_groups == group)
        size = pooled.gallery_size * size_factor
        return FpirCurve(pooled.scores, self.models[group], size, probe_indices)

    def _align_with_pooled(self, pooled: FpirCurve, threshold: float) -> float:
        """Return the shift in log odds at which the groups average to the pooled FPIR.

        The pooled model has seen more scores, so it sets the level and the groups their ratios.
        """
        from scipy.optimize import brentq

        groups = list(self.models)
        fractions = compute_group_fractions(self.labels.probe_groups, len(self.labels.labels))
        rates = [self._create_curve(pooled, group, 1).predict(threshold) for group in groups]
        labelled = replace(pooled, probe_indices=np.flatnonzero(self.labels.probe_groups >= 0))
        log_odds, target = logit(np.clip(rates, *FPIR_RANGE)), labelled.predict(threshold)
        target = np.clip(target, *FPIR_RANGE)
        return brentq(lambda shift: fractions[groups] @ expit(log_odds + shift) - target, -80, 80)

    def compute_rows(
        self, pooled: FpirCurve, threshold: float, rank: int, level: float
    ) -> dict[Hashable, dict[str, float]]:
        """Return the FPIR and FNIR columns for each group, and for the mix of all of them."""
        scores, shift = pooled.scores, self._align_with_pooled(pooled, threshold)
        rows: dict[Hashable, dict[str, float]] = {}
        fnir_estimates = {}
        for group, size_factor in self.size_factors.items():
            curve = self._create_curve(pooled, group, size_factor)
            columns = curve.compute_columns(threshold, level)
            fpir = expit(logit(np.clip(columns["fpir"], *FPIR_RANGE)) + shift)
            is_member = self.labels.probe_groups == group
            fnir = estimate_fnir(
                scores, curve.gallery_size, [threshold] * 3, rank, level, is_member
            )
            fnir_estimates[group] = fnir
            rows[self.labels.labels[group]] = _shift_interval(columns, fpir) | compute_fnir_columns(
                fnir, level
            )
        columns = pooled.compute_columns(threshold, level)
        if self.weights is None:
            fnir = estimate_fnir(scores, pooled.gallery_size, [threshold] * 3, rank, level)
        else:
            weights = self.weights[list(self.models)]
            # The groups' model errors are taken as fully correlated, so their bounds average.
            columns = {
                name: float(weights @ [row[name] for row in rows.values()]) for name in columns
            }
            fnir = _mix_estimates(list(fnir_estimates.values()), weights)
        return rows | {POOLED_LABEL: columns | compute_fnir_columns(fnir, level)}


def _mix_estimates(
    estimates: list[RateEstimate | None], weights: FloatArray
) -> RateEstimate | None:
    """Combine the groups' estimates with `weights`. Return None if one that counts is absent."""
    parts = [
        (part, weight) for part, weight in zip(estimates, weights, strict=True) if part and weight
    ]
    if len(parts) < np.count_nonzero(weights):
        return None
    mean = sum(weight * part.value for part, weight in parts)
    probe_count = sum(len(part.probe_values) for part, _ in parts)
    # These values have the mean and the sampling variance of the stratified estimate.
    values = [
        mean + (part.probe_values - part.value) * weight * probe_count / len(part.probe_values)
        for part, weight in parts
    ]
    return RateEstimate(
        np.concatenate(values),
        np.concatenate([part.subject_indices for part, _ in parts]),
        sum(weight * part.model_lower for part, weight in parts),
        sum(weight * part.model_upper for part, weight in parts),
    )
