"""The names that columns and arrays have in users' files, by role."""

import re
from collections.abc import Sequence

from rankcast.formats.tables import Table, normalize_column_name
from rankcast.formats.tables.cells import is_number

_SUBJECT = "(subject|subj|person|identity|class|label|speaker|client|user|pid)(id)?"
_SUBJECT_NAMES = "subject(id)? probesubject labels? identity person(id)? class speaker pid y id"
_SAMPLE = "(template|reference|sample|image|img|file(name)?|path|segment|utt(erance)?)(id)?"
_IDS = "(true)?(ids?|labels?|subjects?|subjectids|pids?)"
_VECTORS = "(embeddings?|features?|feats?|vectors|f)"
_CAMERA = "cam(era)?(s|ids?)?"
_PROBE, _GALLERY = "(probe|query|q)", "(gallery|g)"

ALIASES = {
    # The words for each axis of a list. `assign_list_roles` combines them with the above.
    "probe_axis": "probe query test search true q segment",
    "gallery_axis": "gallery bioref reference ref enroll?(ed|ment)? model candidate claimed "
    "doc(ument)? corpus template neighbou?r target",
    # Columns
    "score": "score .*(score|similarity|distance).*|sim|dist|llr|cosine|value",
    "rank": "(candidate)?(rank|ranking|position)",
    "label": "label|(is)?(mated?|genuine|match|same|target)|(target)?type|relevant|truth|key|ytrue",
    "attack": ".*attack.*|(is)?spoof(type|det)?|pai(type|species)?",
    "bona_fide": "(is)?(bonafide|live)",
    "channel": "side|channel",
    "return_code": ".*ret(urn)?code",
    "status": "(match|search)?status|(is)?(valid|failed)|success|error(code)?|ft[ae]",
    "is_assigned": "isassigned",
    "subject": _SUBJECT_NAMES,
    "gallery_subject": f"(gallery|reference){_SUBJECT} {_SUBJECT_NAMES} gallery(id)?",
    "template": "(gallery|template|candidate|reference|sample|image|file)(id|name)? name",
    "sample": "probe(id)? sample name image file(name)? query",
    "index": r"|unnamed\d+|index|row(names)?",
    "split": "role set split side",
    "camera": _CAMERA,
    "dimension": r"([defxz]|dim|emb|embedding|feat|feature|vector)\d+",
    "numbered_candidate": r"(candidate|neighbou?r|top|match|id)(id)?\d+(id)?",
    "attribute": ".*(quality|score|threshold)|age|time|seconds|duration|count|rank|margin",
    "aggregate": "(grand)?totals?|sum|mean|average|avg",
    "aggregate_or_subject": "all|max|min|median",
    # Arrays
    "scores": "scores? similarit(y|ies) dist(ances?|mat) d",
    "candidate_indices": "i|(candidate)?indices|neighbou?rs",
    "mated_scores": "(mated|genuine|positives?)(scores)?",
    "non_mated_scores": "(nonmated|impost[oe]r|negatives?)(scores)?",
    "embeddings": f"{_VECTORS} x",
    "probe_embeddings": f"{_PROBE}{_VECTORS} probes?|quer(y|ies)|xq",
    "gallery_embeddings": f"{_GALLERY}{_VECTORS} gallery|xb",
    "ids": f"{_IDS} y",
    "probe_ids": _PROBE + _IDS,
    "gallery_ids": _GALLERY + _IDS,
    "names": "(file|sample)?names|(image|img)?paths|files",
    "probe_names": f"{_PROBE}(names|(image|img)?paths|files)",
    "gallery_names": f"{_GALLERY}(names|(image|img)?paths|files)",
    "probe_camera": _PROBE + _CAMERA,
    "gallery_camera": _GALLERY + _CAMERA,
}
"""Regular expressions over normalised names, separated by spaces, in order of preference."""

_MATED = r"1|1\.0+(e\+00)?|true|t|yes|y|target|tgt|genuine|mated?|match|same"
_NON_MATED = (
    r"(0|-1)(\.0+(e\+00)?)?|false|f|no|n|nontarget|imp|impost[oe]r|non(mated?|match)|different"
)
_STATUS_ROLES = ("attack", "bona_fide", "return_code", "is_assigned", "status")
ATTACK_LABELS = ("spoof", "attack")


def has_role(name: str, *roles: str) -> bool:
    """Return whether `name` is an alias of one of `roles`."""
    pattern = "|".join(ALIASES[role].replace(" ", "|") for role in roles)
    return re.fullmatch(pattern, normalize_column_name(name)) is not None


def find_role(names: Sequence[str] | None, role: str) -> int | None:
    """Return the index of the name that best fits `role`, or None."""
    return _find_first([normalize_column_name(name) for name in names or ()], ALIASES[role].split())


def _find_first(names: Sequence[str], patterns: Sequence[str]) -> int | None:
    """Return the index of the name that matches the earliest of `patterns`."""
    compiled = map(re.compile, patterns)
    return next((i for p in compiled for i, name in enumerate(names) if p.fullmatch(name)), None)


def parse_mated_label(text: str) -> bool | None:
    """Return whether `text` means mated or non-mated, or None if it means neither."""
    word = text.casefold() if is_number(text) else normalize_column_name(text)
    if re.fullmatch(_MATED, word):
        return True
    return False if re.fullmatch(_NON_MATED, word) or word in ATTACK_LABELS else None


def has_mated_labels(table: Table, column: int) -> bool:
    """Return whether at least nine in ten of the column's sampled cells are mated labels."""
    cells = table.sample_columns[column]
    return sum(parse_mated_label(cell) is not None for cell in cells) >= 0.9 * len(cells)


def assign_list_roles(table: Table, excluded: Sequence[int] = ()) -> dict[str, int]:
    """Return the column of each role, other than the score, that a list's header names."""
    if not table.header:
        return {}
    names = [normalize_column_name(name) for name in table.header]
    names = ["" if column in excluded else name for column, name in enumerate(names)]
    roles: dict[str, int] = {}

    def assign(role: str, *patterns: str) -> None:
        if role not in roles and (column := _find_first(names, patterns)) is not None:
            roles[role], names[column] = column, ""

    for axis in ("probe", "gallery"):
        for word in ALIASES[f"{axis}_axis"].split():
            if not any(re.search(word, name) for name in names):
                continue  # which saves compiling its patterns
            assign(f"{axis}_subject", f"{word}{_SUBJECT}|{_SUBJECT}{word}")
            short_names = (word, f"{word}name", f"{word}(id|no|idx|index)")
            assign(axis, f"{word}{_SAMPLE}|{_SAMPLE}{word}", *short_names)
            assign(f"{axis}_subject", f"{word}(id|name)")
            if axis in roles or f"{axis}_subject" in roles:
                break
    # The subjects may be named with another word than the samples, as query_pid beside probe.
    subject_patterns = {
        f"{axis}_subject": f"({ALIASES[f'{axis}_axis'].replace(' ', '|')}){_SUBJECT}"
        for axis in ("probe", "gallery")
    }
    if all(r in roles or _find_first(names, [p]) is not None for r, p in subject_patterns.items()):
        for role, pattern in subject_patterns.items():
            assign(role, pattern)
    has_gallery = "gallery" in roles or "gallery_subject" in roles
    assign("probe_subject" if has_gallery else "gallery_subject", "(subject|identity|person)(id)?")
    for role in ("rank", "channel", "probe_camera", "gallery_camera", *_STATUS_ROLES):
        assign(role, ALIASES[role])
    assign("label", "relevance")
    names = [name if name and has_mated_labels(table, i) else "" for i, name in enumerate(names)]
    assign("label", ALIASES["label"])
    return roles


def has_both_axes(roles: dict[str, int]) -> bool:
    """Return whether `roles` has an id column for the probes and one for the gallery."""
    return all(axis in roles or f"{axis}_subject" in roles for axis in ("probe", "gallery"))
