"""Truth files and label columns, and the subjects that their mated pairs imply."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rankcast._typing import BoolArray, IntArray, StringArray
from rankcast.errors import InputError
from rankcast.formats.aliases import (
    ATTACK_LABELS,
    assign_list_roles,
    has_both_axes,
    has_mated_labels,
    parse_mated_label,
)
from rankcast.formats.contents import Comparisons
from rankcast.formats.tables import EncodedStrings, Table, TableData, quote_value, read_table
from rankcast.formats.tables.cells import is_number, parse_number
from rankcast.scores.ids import find_indices


@dataclass(frozen=True)
class Truth:
    """The pairs of a truth file. A trial key lists the non-mated trials too."""

    name: str
    layout: str
    probes: EncodedStrings
    gallery: EncodedStrings
    is_mated: BoolArray
    is_gallery_first: bool
    is_trial_key: bool

    def swap_axes(self) -> "Truth":
        """Return the truth with its probes and its gallery exchanged."""
        order = not self.is_gallery_first
        return replace(self, probes=self.gallery, gallery=self.probes, is_gallery_first=order)

    def fits_better_swapped(self, probes: StringArray, gallery: StringArray) -> bool:
        """Return whether clearly more of the ids are found on the opposite axis of the scores."""

        def compute_overlap(*axes: StringArray) -> float:
            pairs = zip((self.probes, self.gallery), axes, strict=True)
            is_found = (find_indices(truth.categories[:1000], ids) >= 0 for truth, ids in pairs)
            return sum(float(mask.mean()) for mask in is_found)

        overlap = compute_overlap(probes, gallery)
        return overlap < 1.5 and compute_overlap(gallery, probes) > overlap + 0.5


def parse_labels(data: TableData, labels: EncodedStrings) -> BoolArray:
    """Return which rows a label column marks as mated. A graded relevance counts from 1."""
    is_mated = labels.map_categories(
        lambda text: parse_number(text) >= 1 if is_number(text) else parse_mated_label(text)
    )
    if is_mated.dtype != bool:
        row = is_mated.tolist().index(None)
        raise InputError(
            f"{data.locate_row(row)}: expected target or nontarget, or 1 or 0, but got "
            f"{quote_value(labels.to_array()[row])}."
        )
    if not is_mated.any():
        raise InputError(f"{data.table.name} marks no pair as mated.")
    return is_mated


def is_attack_label(text: str) -> bool:
    """Return whether a label marks a presentation attack."""
    return text.lower() in ATTACK_LABELS


def append_channel(probes: EncodedStrings, channels: EncodedStrings) -> EncodedStrings:
    """Name each probe by its recording and its channel, if NIST SRE's `side` column varies."""
    if len(channels.categories) == 1:
        return probes
    names = np.char.add(np.char.add(probes.to_array(), ":"), channels.to_array())
    return EncodedStrings(*np.unique(names, return_inverse=True))


def read_truth(path: str | Path) -> Truth:
    """Read mated pairs, a Kaldi, VoxCeleb or NIST SRE trial key, or TREC judgements."""
    table = read_table(path, has_numbers=False)
    if not table.header and len(table.sample_rows) > 1:
        headed = table.with_header()
        table = headed if has_both_axes(assign_list_roles(headed)) else table
    layout, roles = _assign_truth_roles(table)
    data = table.read_columns(list(roles.values()))
    texts = dict(zip(roles, data.texts, strict=True))
    probes, gallery = texts["probe"], texts["gallery"]
    if "channel" in texts:
        probes = append_channel(probes, texts["channel"])
    is_mated = np.ones(len(probes.codes), bool)
    if "label" in texts:
        is_mated = parse_labels(data, texts["label"])
        is_trial = ~texts["label"].map_categories(is_attack_label)
        probes, gallery = (replace(axis, codes=axis.codes[is_trial]) for axis in (probes, gallery))
        is_mated = is_mated[is_trial]
    is_graded = layout == "TREC" or table.find_column("relevance", "score") is not None
    is_trial_key = not is_graded and not is_mated.all()
    is_gallery_first = roles["gallery"] < roles["probe"]
    return Truth(table.name, layout, probes, gallery, is_mated, is_gallery_first, is_trial_key)


def _assign_truth_roles(table: Table) -> tuple[str, dict[str, int]]:
    """Return the name of the layout and the column of each role."""
    if has_both_axes(named := assign_list_roles(table)):
        roles = {s: named.get(s, named.get(f"{s}_subject")) for s in ("probe", "gallery")}
        unassigned = (i for i, name in enumerate(table.header or ()) if name)
        labels = (i for i in unassigned if i not in named.values() and has_mated_labels(table, i))
        roles["label"] = named.get("label", table.find_column("score") or next(labels, None))
        roles["channel"] = named.get("channel")
        return "named", {role: column for role, column in roles.items() if column is not None}
    if table.column_count == 2:
        return "pyeer", {"probe": 0, "gallery": 1}
    if table.column_count == 3 and has_mated_labels(table, 2):
        return "Kaldi", {"gallery": 0, "probe": 1, "label": 2}
    if table.column_count == 3 and has_mated_labels(table, 0):
        return "VoxCeleb", {"label": 0, "gallery": 1, "probe": 2}
    if table.column_count == 4 and table.is_numeric[3]:
        return "TREC", {"probe": 0, "gallery": 2, "label": 3}
    if table.column_count == 4 and has_mated_labels(table, 3):
        return "NIST SRE", {"gallery": 0, "probe": 1, "channel": 2, "label": 3}
    raise InputError(
        f"{table.name} is not a list of mated pairs (probe, gallery), a trial key (gallery, probe, "
        f"target or nontarget) or TREC judgements. {table.describe_columns()}"
    )


def apply_truth(pairs: Comparisons, truth: Truth, all_against_all: bool | None) -> Comparisons:
    """Return `pairs` with the subjects that `truth` implies. An unscored mated pair is kept."""
    if any(len(set(axis.labels.tolist())) < len(axis) for axis, _ in pairs.get_axes()):
        raise InputError(f"{pairs.name}: a truth file needs a different name for every sample.")
    is_mated = truth.is_mated.copy()
    probes, gallery = (indices >= 0 for indices in _find_truth_indices(pairs, truth))
    is_ranked = pairs.declares.get("coverage") == "candidates"
    if not probes[is_mated].any() or not (is_ranked or gallery[is_mated].any()):
        example = (quote_value(s.to_array()[is_mated][0]) for s in (truth.probes, truth.gallery))
        raise InputError(
            f"{truth.name} does not fit {pairs.name}. Its pairs look like "
            f"{' with '.join(example)}, but the scores are like {pairs.describe_pair(0)}."
        )
    first_pair = "".join(ids.categories[ids.codes[0]] for ids in (truth.probes, truth.gallery))
    if truth.layout == "pyeer" and not (probes[0] or gallery[0] or re.search(r"\d", first_pair)):
        is_mated[0] = False  # a header that names no role
    if truth.is_trial_key:
        pairs = _select_trials(pairs, truth)
    for axis, noun, found in zip(
        ("probes", "gallery"), ("probes", "mates"), _find_truth_indices(pairs, truth), strict=True
    ):
        ids = getattr(truth, axis)
        if len(absent := np.unique(ids.categories[ids.codes[is_mated & (found < 0)]])):
            pairs = replace(pairs, **{axis: getattr(pairs, axis).append(absent)}).add_notes(
                f"{len(absent):,} of the truth file's {noun}, such as {quote_value(absent[0])}, "
                "have no score, so their mated comparisons count as failed."
            )
    rows, columns = (indices[is_mated] for indices in _find_truth_indices(pairs, truth))
    if pairs.declares.get("coverage") == "sampled":  # an absent pair would count as not sampled
        keys, first = np.unique(pairs.encode_pairs(rows, columns), return_index=True)
        unscored = first[~np.isin(keys, pairs.compute_keys())]
        pairs = pairs.append_failures(rows[unscored], columns[unscored])
    pairs = assign_subjects(pairs, rows, columns, all_against_all, truth.name)
    return replace(pairs, declares=pairs.declares | {"closed_set": False})


def _find_truth_indices(pairs: Comparisons, truth: Truth) -> list[IntArray]:
    """Return the probe and gallery index of each row of `truth`, or -1."""
    axes = ((truth.probes, pairs.probes), (truth.gallery, pairs.gallery))
    return [find_indices(ids.categories, samples.labels)[ids.codes] for ids, samples in axes]


def _select_trials(pairs: Comparisons, truth: Truth) -> Comparisons:
    """Keep the trials of a key. Whether any other pair is mated is unknown."""
    trial_keys = pairs.encode_pairs(*_find_truth_indices(pairs, truth))
    is_trial = np.isin(pairs.compute_keys(), trial_keys)
    if is_trial.sum() >= 0.9 * len(trial_keys):  # otherwise the scores are a selection of trials
        pairs = replace(pairs, declares={"coverage": "sampled"} | pairs.declares)
    if is_trial.all():
        return pairs
    note = f"Left out {np.sum(~is_trial):,} scores that are not among the trials of {truth.name}."
    return pairs.take(np.flatnonzero(is_trial)).add_notes(note)


def assign_subjects(
    pairs: Comparisons,
    mated_probes: IntArray,
    mated_templates: IntArray,
    all_against_all: bool | None,
    source_name: str,
) -> Comparisons:
    """Make each connected component of the mated pairs one subject, named after a template."""
    probes, gallery = pairs.probes.labels, pairs.gallery.labels
    as_template = find_indices(probes, gallery)
    attempts = [all_against_all]
    if all_against_all is None:
        may_share = _may_share_samples(pairs, as_template, mated_probes, mated_templates)
        attempts = [True, False] if may_share else [False]
    for shares_samples in attempts:
        # Templates are the first nodes, in sorted order, so the row order decides no name.
        template_nodes = np.argsort(np.argsort(gallery))
        probe_nodes = len(gallery) + np.arange(len(probes))
        mated_keys = pairs.encode_pairs(mated_probes, mated_templates)
        if shares_samples:
            probe_nodes = np.where(as_template >= 0, template_nodes[as_template], probe_nodes)
            as_probe = find_indices(gallery, probes)
            mirrored = pairs.encode_pairs(as_probe[mated_templates], as_template[mated_probes])
            self_keys = pairs.encode_pairs(np.arange(len(probes)), as_template)
            mated_keys = np.r_[mated_keys, mirrored, self_keys]
        roots = _find_component_roots(
            probe_nodes[mated_probes], template_nodes[mated_templates], len(gallery) + len(probes)
        )
        probe_roots, gallery_roots = roots[probe_nodes], np.r_[roots[template_nodes], np.int32(-1)]
        if pairs.is_row_major:
            rows = np.flatnonzero(probe_roots[:, None] == gallery_roots[:-1])
        else:
            is_joined = probe_roots[pairs.probe_indices] == gallery_roots[pairs.gallery_indices]
            rows = np.flatnonzero(is_joined)
        if not len(conflicts := rows[~np.isin(pairs.compute_keys(rows), mated_keys)]):
            break
    else:
        raise InputError(
            f"{pairs.locate_row(conflicts[0])}: {pairs.describe_pair(conflicts[0])} is not a mated "
            f"pair in {source_name}, yet other mated pairs make them one subject. Probes that "
            "share a mate must share all their mates."
        )
    non_mated_names = np.where(as_template >= 0, np.char.add(probes, " (no mate)"), probes)
    subjects = np.r_[np.sort(gallery), non_mated_names]
    return replace(
        pairs,
        probes=replace(pairs.probes, subjects=subjects[probe_roots], names=probes),
        gallery=replace(pairs.gallery, subjects=subjects[gallery_roots[:-1]], names=gallery),
        declares=pairs.declares | ({} if shares_samples else {"all_against_all": False}),
        has_assigned_subjects=True,
    )


def _may_share_samples(
    pairs: Comparisons, as_template: IntArray, mated_probes: IntArray, mated_templates: IntArray
) -> bool:
    """Return whether a name on both axes can be one sample, not a subject or a row number."""
    shared = as_template[as_template >= 0]
    is_numbered = np.char.isdecimal(pairs.gallery.labels[shared]).all()
    if not len(shared) or (
        is_numbered and len(shared) < max(len(pairs.gallery), len(as_template)) - 1
    ):
        return False
    self_columns = as_template[mated_probes]
    is_self = self_columns == mated_templates
    joins_shared_names = ~is_self & (self_columns >= 0) & np.isin(mated_templates, shared)
    return not is_self.any() or bool(joins_shared_names.any())


def _find_component_roots(first: IntArray, second: IntArray, node_count: int) -> IntArray:
    """Return, for each node, the lowest node of its component under the edges (first, second)."""
    if first.min() > second.max() and len(np.unique(first)) == len(first):
        roots = np.arange(node_count, dtype=np.int32)
        roots[first] = second
        return roots  # one mate for each probe needs no graph, nor SciPy's import time
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), (node_count, node_count))
    _, components = connected_components(graph, directed=False)
    return np.unique(components, return_index=True)[1].astype(np.int32)[components]
