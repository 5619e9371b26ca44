"""Which column of a list has which role: from the options, the header or the column count."""

from dataclasses import dataclass, field
from typing import Any

from rankcast.errors import InputError
from rankcast.formats.aliases import (
    assign_list_roles,
    find_role,
    has_both_axes,
    has_mated_labels,
    has_role,
    parse_mated_label,
)
from rankcast.formats.options import ReadOptions
from rankcast.formats.tables import Table, normalize_column_name
from rankcast.formats.tables.cells import is_counter, is_fractional, is_word

_FIXED_LAYOUTS = {
    ("bob", 4): {"gallery_subject": 0, "probe_subject": 1, "probe": 2, "score": 3},
    ("bob", 5): {"gallery_subject": 0, "gallery": 1, "probe_subject": 2, "probe": 3, "score": 4},
    ("trec", 6): {"probe": 0, "gallery": 2, "rank": 3, "score": 4},
}
_FORMAT_ID_ORDERS = {"pyeer": "probe-first", "kaldi": "gallery-first"}
_TRIAL_NAMES = ("enrol", "model", "segment", "claimed")


@dataclass(frozen=True)
class ListLayout:
    """The column of each role, and the read options that the layout implies.

    `id_order` is set if only their order tells the two id columns apart. `roles` then has the
    probe first.
    """

    name: str
    roles: dict[str, int]
    id_order: str | None = None
    declares: dict[str, Any] = field(default_factory=dict)


def assign_columns(table: Table, options: ReadOptions) -> ListLayout:
    """Return the first layout that fits: named columns, TREC's or bob's, or two ids and a score."""
    ignored = [table.resolve_column(column) for column in options.ignore_columns or ()]
    given = {role: table.resolve_column(name) for role, name in (options.columns or {}).items()}
    if len(set(given.values())) < len(given):
        raise InputError(f"{table.name}: `columns` gives one column two roles.")
    roles = assign_list_roles(table, [*ignored, *given.values()]) | given
    free = [c for c in range(table.column_count) if c not in (*roles.values(), *ignored)]
    free = [column for column in free if not table.header or table.header[column]]
    if "score" not in roles and (score := _find_score_column(table, roles, free)) is not None:
        roles["score"] = score
        free.remove(score)
    if has_both_axes(roles) and {"score", "rank"} & set(roles):
        names = normalize_column_name("".join(table.header or ()))
        is_trial_list = "label" in roles and any(name in names for name in _TRIAL_NAMES)
        return ListLayout("named", roles, None, {"coverage": "sampled"} if is_trial_list else {})
    if not any(role.startswith(("probe", "gallery")) for role in roles):
        layout = None if ignored else _match_fixed_layout(table, options)
        if layout and given.items() <= layout.roles.items():
            return layout
        if layout := _match_id_pair(table, options, roles, free):
            return layout
    absent = [axis for axis in ("probe", "gallery") if not {axis, f"{axis}_subject"} & set(roles)]
    example = ", ".join(f'"{role}": ...' for role in absent or ["score"])
    raise InputError(
        f"{table.name}: cannot tell which columns hold the probe, the gallery id and the score. "
        f"{table.describe_columns()} Name them with `columns={{{example}}}`, and any subjects "
        'with `columns={"probe_subject": ..., "gallery_subject": ...}`.'
    )


def _find_score_column(table: Table, roles: dict[str, int], free: list[int]) -> int | None:
    """Return the free column that is named as a score, or else the only numeric one."""
    names = {column: table.header[column] for column in free} if table.header else {}
    columns = (
        [column for column, name in names.items() if normalize_column_name(name) == "score"]
        or [column for column, name in names.items() if has_role(name, "score")]
        or [column for column in free if has_both_axes(roles) and table.is_numeric[column]]
    )
    if len(columns) > 1:
        raise InputError(
            f"{table.name} has several columns that could be the score. Choose one with "
            f'`columns={{"score": ...}}`. {table.describe_columns()}'
        )
    return columns[0] if columns else None


def _match_fixed_layout(table: Table, options: ReadOptions) -> ListLayout | None:
    """Return TREC's or bob's layout, which have no header, if the columns fit."""
    name, column_count = options.format, table.column_count
    if name not in ("bob", "trec"):
        # Among spaces, a title can have as many words as there are columns.
        if table.header and (table.separator != " " or find_role(table.header, "score")):
            return None
        if column_count == 6 and len(set(table.sample_columns[1])) == 1:
            name = "trec"
        elif column_count == 5 or (column_count == 4 and _find_extra_column(table) is None):
            name = None if any(map(is_fractional, table.sample_columns[-2])) else "bob"
    if (name, column_count) in _FIXED_LAYOUTS:
        declares = {"higher_is_better": True} if name == "trec" else {}
        return ListLayout(str(name), _FIXED_LAYOUTS[str(name), column_count], None, declares)
    if options.format in ("bob", "trec"):
        raise InputError(f"{table.name} lacks the columns of {name}. {table.describe_columns()}")
    return None


def _find_extra_column(table: Table) -> tuple[str, int] | None:
    """Return the role and the index of a label or of row numbers among four unnamed columns."""
    first, second, third, last = table.sample_columns
    is_equal = list(map(str.__eq__, first, second))

    def count_distinct(*columns: tuple[str, ...]) -> int:
        return len(set(zip(*columns, strict=True)))

    # In bob's layout the third column names a probe: of one subject, or anew in each subject.
    is_unique_name = count_distinct(second, third) == len(set(third))
    is_reused_name = count_distinct(first, second, third) > count_distinct(first, second)
    is_bob = any(is_equal) and (is_unique_name or is_reused_name or len(set(third)) == 1)
    if has_mated_labels(table, 3) and (is_word(last[0]) or any(map(is_fractional, third))):
        return "label", 3  # WeSpeaker
    if has_mated_labels(table, 2) and (not is_bob or is_equal == [*map(parse_mated_label, third)]):
        return "label", 2  # SpeechBrain
    if has_mated_labels(table, 0) and not any(is_equal) and any(map(is_word, (first[0], *second))):
        return "label", 0  # VoxCeleb's trials, with a score appended
    has_probes = is_unique_name and (len(set(third)) < len(third) or all(is_equal))
    return ("index", 0) if is_counter(first) and not has_probes else None


def _match_id_pair(
    table: Table, options: ReadOptions, roles: dict[str, int], free: list[int]
) -> ListLayout | None:
    """Return two ids and a score, perhaps with a label, in columns that no name identifies."""
    roles = dict(roles)
    if not table.header and table.column_count == 4 and (extra := _find_extra_column(table)):
        free = [column for column in free if column != extra[1]]
        if extra[0] == "label" and not options.ignore_columns:
            roles.setdefault("label", extra[1])
    if "score" not in roles and len(free) == 3:
        numeric = [column for column in free if table.is_numeric[column]]
        fractional = [c for c in numeric if any(map(is_fractional, table.sample_columns[c]))]
        roles["score"] = (fractional or numeric or free)[-1]
    free = [column for column in free if column != roles.get("score")]
    if len(free) != 2 or "score" not in roles:
        return None
    is_trial_list = "label" in roles and not table.header
    # Speaker tools put the enrolment first. Subjects on both axes, then 1 or 0, are not theirs.
    has_subjects = any(map(str.__eq__, *(table.sample_columns[column] for column in free)))
    is_trial_list &= not (has_subjects and roles.get("label") == 3 and table.is_numeric[3])
    id_order = options.id_order or _FORMAT_ID_ORDERS.get(options.format or "")
    return ListLayout(
        "id pair",
        roles | {"probe": free[0], "gallery": free[1]},
        id_order or ("gallery-first" if is_trial_list else "probe-first"),
        {"coverage": "sampled"} if is_trial_list else {},
    )
