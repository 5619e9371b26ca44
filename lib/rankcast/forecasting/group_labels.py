"""Each probe's and each enrolled subject's group, and the deployment's mix of groups."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankcast._typing import FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.scores import ScoreSet
from rankcast.scores.ids import to_id_array

POOLED_LABEL = "all"
MAX_GROUP_COUNT = 100


class GroupLabels(NamedTuple):
    """Group labels in sorted order, and an index into them (or -1) for each probe and subject."""

    labels: list[Hashable]
    probe_groups: IntArray
    gallery_groups: IntArray


def assign_groups(scores: ScoreSet, groups: "pd.Series | Mapping[Any, Any] | None") -> GroupLabels:
    """Look up the group of each probe's subject and each enrolled subject in `groups`."""
    if groups is None:
        raise InputError("`group_weights` needs `groups`, which gives each subject's group.")
    if not isinstance(groups, pd.Series | Mapping):
        raise InputError("`groups` must be a Series or a dict from subject id to group label.")
    series = pd.Series(groups, dtype=object).dropna()
    series = series[series.astype(str).str.strip() != ""]
    if len(series):
        series.index = to_id_array(series.index, len(series), "subject ids of `groups`")
    series = series[~series.reset_index().duplicated().to_numpy()]
    if series.index.has_duplicates:
        subject = series.index[series.index.duplicated()][0]
        raise InputError(f'`groups` gives the subject "{subject}" more than one label.')
    probe_labels, gallery_labels = series.reindex(scores.probe_ids), series.reindex(scores.subjects)
    if probe_labels.isna().all():
        raise InputError(
            f'`groups` has no label for any probe\'s subject, such as "{scores.probe_ids[0]}". '
            "Its index must hold subject ids."
        )
    labels = sorted({*probe_labels.dropna(), *gallery_labels.dropna().unique()}, key=str)
    if len(labels) > MAX_GROUP_COUNT:
        raise InputError(
            f"`groups` has {len(labels):,} labels, and the limit is {MAX_GROUP_COUNT}. "
            "Bin a continuous attribute, such as age, into a few groups."
        )
    if POOLED_LABEL in labels:
        raise InputError(f'`groups` has the label "{POOLED_LABEL}", which names the pooled row.')
    index = pd.Index(labels, dtype=object)
    return GroupLabels(labels, index.get_indexer(probe_labels), index.get_indexer(gallery_labels))


def compute_group_fractions(group_indices: IntArray, group_count: int) -> FloatArray:
    """Return each group's fraction of the labelled entries of `group_indices`."""
    counts = np.bincount(group_indices[group_indices >= 0], minlength=group_count)
    return counts / max(counts.sum(), 1)


def validate_group_weights(group_weights: Mapping[Any, float], labels: GroupLabels) -> FloatArray:
    """Return the weights in the order of the labels, scaled to sum to 1."""
    names = [str(label) for label in labels.labels]
    weights = {str(label): weight for label, weight in dict(group_weights).items()}
    if set(weights) != set(names):
        raise InputError(
            f"`group_weights` must have a weight for each group ({', '.join(names)}) and no "
            f"other, but has {', '.join(weights)}. Use 0 for a group that is absent."
        )
    values = pd.to_numeric(pd.Series(weights)[names], errors="coerce").to_numpy(float)
    if not (np.isfinite(values).all() and values.min() >= 0 and values.sum() > 0):
        raise InputError(
            f"`group_weights` must be non-negative with a positive sum, but got {weights}."
        )
    for index in np.flatnonzero(values):
        if index not in labels.probe_groups or index not in labels.gallery_groups:
            raise InputError(
                f'`group_weights` gives "{names[index]}" a weight, so the pilot needs both probes '
                "and enrolled subjects of that group."
            )
    return values / values.sum()
