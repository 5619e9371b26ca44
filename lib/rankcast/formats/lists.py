"""Tables with one comparison in each row."""

from dataclasses import replace

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.formats.aliases import (
    assign_list_roles,
    find_role,
    has_mated_labels,
    parse_mated_label,
)
from rankcast.formats.columns import assign_columns
from rankcast.formats.contents import Comparisons, Samples, VerificationScores, encode_samples
from rankcast.formats.options import ReadOptions
from rankcast.formats.tables import EncodedStrings, Table, TableData
from rankcast.formats.tables.cells import is_missing, normalize_column_name, parse_number
from rankcast.formats.truth import (
    Truth,
    append_channel,
    assign_subjects,
    is_attack_label,
    parse_labels,
)
from rankcast.scores.ids import find_indices

_AXIS_ROLES = ("{}_subject", "{}", "{}_camera")
_NULLABLE_ROLES = ("attack", "status", "gallery", "gallery_subject")
_BONA_FIDE_LABELS = (
    "bonafide",
    "real",
    "live",
    "genuine",
    "licit",
    "zeroeffort",
    "0",
    "false",
    "no",
)
_FAISS_PADDING = 3e38
_MIN_DECISION_PROBES = 30


def read_list(table: Table, options: ReadOptions, truth: Truth | None) -> Comparisons:
    """Read a list of comparisons. `truth` only helps to tell which id column is the probe."""
    options.check_unused(table.name, "a list of comparisons", "labels", "transpose")
    layout = assign_columns(table, options)
    roles = dict(layout.roles)
    if truth:
        roles.pop("label", None)
    number_roles = [role for role in ("score", "rank") if role in roles]
    text_roles = [role for role in roles if role not in number_roles]
    data = table.read_columns(
        [roles[role] for role in text_roles],
        [roles[role] for role in number_roles],
        nullable_columns=[roles.get(role) for role in _NULLABLE_ROLES],
    )
    texts = dict(zip(text_roles, data.texts, strict=True))
    notes = list(table.notes)
    if layout.id_order:
        is_swapped, reason = _orient_ids(texts, layout.id_order, options, truth)
        if is_swapped:
            texts["probe"], texts["gallery"] = texts["gallery"], texts["probe"]
            roles["probe"], roles["gallery"] = roles["gallery"], roles["probe"]
        notes.append(f"The {'gallery' if is_swapped else 'probe'} id comes first, {reason}.")
    if "channel" in texts and "probe" in texts:
        texts["probe"] = append_channel(texts["probe"], texts["channel"])
    uses = (
        f"{table.describe_column(column)} as {role.replace('_', ' ')}"
        for role, column in sorted(roles.items(), key=lambda item: item[1])
    )
    probes, probe_indices = _encode_axis(texts, "probe")
    gallery, gallery_indices = _encode_axis(texts, "gallery")
    pairs = Comparisons(
        probes,
        gallery,
        probe_indices,
        gallery_indices,
        data.numbers[:, 0],
        data.locate_row,
        name=table.name,
        notes=(f"Read {', '.join(uses)}.", *notes),
        declares=dict(layout.declares),
    )
    if layout.name == "bob" and options.format != "bob":
        _check_probe_names(pairs, table)
    pairs = _mark_failures(pairs, texts, data)
    if "status" in texts and len(np.unique(texts["status"].codes[~np.isnan(pairs.scores)])) > 1:
        raise InputError(
            f"{table.name}: {table.describe_column(roles['status'])} may mark failures that have "
            "a score. Empty their scores, or leave the column out with `ignore_columns`."
        )
    if "rank" in roles:
        pairs = _declare_ranking(pairs, data.numbers[:, -1], "score" in roles)
    is_attack = _find_attacks(texts)
    is_mated = parse_labels(data, texts["label"]) if "label" in texts else None
    if is_attack is not None or (pairs.gallery_indices < 0).any():
        rows = np.arange(len(pairs.scores)) if is_attack is None else np.flatnonzero(~is_attack)
        if not len(rows):
            raise InputError(f"{table.name} holds only attacks. See `ignore_columns`.")
        pairs, is_mated = pairs.take(rows), None if is_mated is None else is_mated[rows]
    if is_attack is not None:
        pairs = pairs.add_notes(f"Left out {is_attack.sum():,} rows of presentation attacks.")
    return pairs if is_mated is None else _apply_labels(pairs, is_mated, table, roles, options)


def _encode_axis(texts: dict[str, EncodedStrings], axis: str) -> tuple[Samples, IntArray]:
    """Return the samples of one axis and each row's index. Without subjects, the names serve."""
    subjects, names, cameras = (texts.get(role.format(axis)) for role in _AXIS_ROLES)
    if not {"probe_camera", "gallery_camera"} <= set(texts):
        cameras = None
    return encode_samples(subjects or texts[axis], subjects and names, cameras)


def _orient_ids(
    texts: dict[str, EncodedStrings], id_order: str, options: ReadOptions, truth: Truth | None
) -> tuple[bool, str]:
    """Return whether the first id column is the gallery's, and the reason."""
    if options.id_order or options.format in ("pyeer", "kaldi"):
        return id_order == "gallery-first", "as given"
    if truth is None:
        return id_order == "gallery-first", "as usual in this layout (see `id_order`)"
    axes = [texts[axis].categories for axis in ("probe", "gallery")]
    if truth.fits_better_swapped(*(axes[::-1] if truth.is_gallery_first else axes)):
        return not truth.is_gallery_first, f"so that the ids fit the {truth.layout} truth file"
    return truth.is_gallery_first, f"as in the {truth.layout} truth file"


def _check_probe_names(pairs: Comparisons, table: Table) -> None:
    """Raise if a column taken as bob's probe names behaves like ranks or candidates instead."""
    assert pairs.probes.names is not None
    names, name_indices = np.unique(pairs.probes.names, return_inverse=True)
    if len(names) > 0.9 * len(pairs.probes):
        return
    # A name that restarts in each subject meets the same template once for each of them.
    keys = pairs.encode_pairs(name_indices[pairs.probe_indices], pairs.gallery_indices)
    if np.diff(np.sort(keys)).all():
        raise InputError(
            f"{table.name} has no header, and its columns fit a ranked list as well as bob's "
            f"layout. {table.describe_columns()} Give the columns' numbers, from 1, with "
            '`columns={"probe": ..., "gallery": ..., "rank": ..., "score": ...}`, or pass '
            '`format="bob"`.'
        )


def _mark_failures(
    pairs: Comparisons, texts: dict[str, EncodedStrings], data: TableData
) -> Comparisons:
    """Give failed comparisons the score NaN, and rows with no candidate the gallery index -1."""
    gallery = pairs.gallery
    is_empty = (gallery.subjects == "") | (gallery.labels == "")
    is_filler = gallery.labels == "-1"
    if not (is_empty.any() or is_filler.any() or {"return_code", "is_assigned"} & set(texts)):
        return pairs
    is_failed = np.isnan(pairs.scores)
    is_padding = is_filler[pairs.gallery_indices] & ~(np.abs(pairs.scores) < _FAISS_PADDING)
    if "return_code" in texts:
        is_failed |= texts["return_code"].map_categories(lambda text: abs(parse_number(text)) > 0)
    if "is_assigned" in texts:
        is_padding |= ~texts["is_assigned"].map_categories(lambda t: bool(parse_mated_label(t)))
    is_padding |= is_failed & is_empty[pairs.gallery_indices]
    if (is_invalid := is_empty[pairs.gallery_indices] & ~is_padding).any():
        raise InputError(
            f"{data.locate_row(int(is_invalid.argmax()))}: the gallery id is empty. Fill it in, "
            "empty the score too if the search failed, or delete the row if it holds totals."
        )
    return replace(
        pairs,
        scores=np.where(is_failed | is_padding, np.nan, pairs.scores),
        gallery_indices=np.where(is_padding, -1, pairs.gallery_indices),
    )


def _declare_ranking(pairs: Comparisons, ranks: FloatArray, has_scores: bool) -> Comparisons:
    """Declare candidate lists, and their direction if the scores follow the ranks."""
    declares = pairs.declares | {"coverage": "candidates"}
    is_known = ~np.isnan(ranks + pairs.scores)
    probes, deviations = pairs.probe_indices[is_known], []
    for values in (ranks[is_known], pairs.scores[is_known]):
        means = np.bincount(probes, values) / np.bincount(probes).clip(min=1)
        deviations.append(values - means[probes])
    slopes = np.sign(np.bincount(probes, deviations[0] * deviations[1]))
    if not has_scores or abs(slopes.sum()) > 0.9 * np.abs(slopes).sum():
        declares["higher_is_better"] = has_scores and bool(slopes.sum() < 0)
    return replace(pairs, declares=declares)


def _find_attacks(texts: dict[str, EncodedStrings]) -> BoolArray | None:
    """Return which rows are presentation attacks, or None if none is."""

    def is_attack_type(text: str) -> bool:
        return not is_missing(text) and normalize_column_name(text) not in _BONA_FIDE_LABELS

    def is_false(text: str) -> bool:
        return parse_mated_label(text) is False

    tests = {"attack": is_attack_type, "bona_fide": is_false, "label": is_attack_label}
    masks = [texts[role].map_categories(test) for role, test in tests.items() if role in texts]
    return np.any(masks, axis=0) if np.any(masks) else None


def _apply_labels(
    pairs: Comparisons,
    is_mated: BoolArray,
    table: Table,
    roles: dict[str, int],
    options: ReadOptions,
) -> Comparisons:
    """Take the mates from a label column, unless it contradicts the ids."""
    subjects, subject_indices = np.unique(pairs.gallery.subjects, return_inverse=True)
    mate_indices = find_indices(pairs.probes.subjects, subjects)[pairs.probe_indices]
    is_equal = mate_indices == np.r_[subject_indices, -2][pairs.gallery_indices]
    if np.array_equal(is_equal, is_mated):
        return pairs
    column = table.describe_column(roles["label"])
    if "label" not in (options.columns or {}):
        name = normalize_column_name((table.header or [""] * table.column_count)[roles["label"]])
        is_named_decision = name == "match" and len(pairs.probes) >= _MIN_DECISION_PROBES
        is_suspect = is_equal.any() or is_named_decision
        is_partial = is_equal.any() and 0.2 < is_mated[is_equal].mean() < 1
        has_subjects = {"probe_subject", "gallery_subject"} <= set(roles)
        if has_subjects or is_partial or (is_suspect and _marks_best_scores(pairs, is_mated)):
            row = int(np.argmax(is_equal != is_mated))
            raise InputError(
                f"{pairs.locate_row(row)}: {column} contradicts the ids of "
                f"{pairs.describe_pair(row)}, and may be the matcher's own decision. If equal ids "
                f"are the mates, leave it out with `ignore_columns`. If it gives the true mates, "
                'name it with `columns={"label": ...}`.'
            )
    rows = np.flatnonzero(is_mated & (pairs.gallery_indices >= 0))
    mated_pairs = pairs.probe_indices[rows], pairs.gallery_indices[rows]
    return assign_subjects(pairs, *mated_pairs, options.all_against_all, column)


def _marks_best_scores(pairs: Comparisons, is_marked: BoolArray) -> bool:
    """Return whether every probe's marked scores are all its highest, or all its lowest."""
    for scores in (pairs.scores, -pairs.scores):
        best_unmarked = np.full(len(pairs.probes), -np.inf)
        np.fmax.at(best_unmarked, pairs.probe_indices[~is_marked], scores[~is_marked])
        margins = scores[is_marked] - best_unmarked[pairs.probe_indices[is_marked]]
        if np.isfinite(margins).any() and not np.any(margins < 0):
            return True
    return False


def read_verification_scores(table: Table, options: ReadOptions) -> VerificationScores:
    """Read scores that have no ids: with a label for each, or all of one kind."""
    class_columns = [find_role(table.header, role) for role in ("mated_scores", "non_mated_scores")]
    if None not in class_columns:  # the shorter column ends in empty cells
        numbers = table.read_columns([], class_columns).numbers.T  # type: ignore[arg-type]
        ends = [np.flatnonzero(~np.isnan(scores)).max(initial=0) + 1 for scores in numbers]
        return VerificationScores(numbers[0, : ends[0]], numbers[1, : ends[1]], name=table.name)
    given = {role: table.resolve_column(name) for role, name in (options.columns or {}).items()}
    columns = [c for c in range(table.column_count) if not table.header or table.header[c]]
    label = given.get("label", assign_list_roles(table).get("label"))
    if label is None and not options.non_mated and len(columns) == 2:
        label = next((column for column in columns if has_mated_labels(table, column)), None)
    score = given.get("score", find_role(table.header, "score"))
    if score is None:
        score = [column for column in columns if column != label][-1]
    data = table.read_columns([] if label is None else [label], [score])
    scores = data.numbers[:, 0]
    notes = (*table.notes, f"Read {table.describe_column(score)} as scores with no ids.")
    if label is None:
        return VerificationScores(scores, name=table.name, notes=notes)
    is_mated = parse_labels(data, data.texts[0])
    is_non_mated = ~is_mated & ~data.texts[0].map_categories(is_attack_label)
    return VerificationScores(scores[is_mated], scores[is_non_mated], name=table.name, notes=notes)
