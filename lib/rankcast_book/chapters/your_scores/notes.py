"""The library's notes and error messages, as the report displays them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rankcast.forecasting.notes import DUPLICATE_NOTE_PREFIX
from rankcast.scores import ScoreSet
from rankcast_book.chapters.your_scores.analysis import Analysis
from rankcast_book.rendering.display import display_markdown, escape_markdown

_DUPLICATE_NOTE = "Some subjects may be enrolled twice; see the suspected duplicates below."
# A message may truncate or respell an id, so any quoted value counts as one unless a noun says
# what else it is.
_QUOTED_PATTERN = re.compile(r'(?P<noun>(?i:column|sheet|array|group) |=)?".*?"(?=[\s.,;:)`]|$)')


@dataclass
class NoteWriter:
    """Display each note once, with the names of the systems that it applies to.

    Attributes
    ----------
    show_ids : bool
        Whether quoted ids are displayed. Otherwise they are redacted.
    displayed_notes : set of str
    """

    show_ids: bool
    displayed_notes: set[str] = field(default_factory=set)

    def display_reader_notes(self, matchers: Sequence[ScoreSet]) -> None:
        """Display what was inferred while the files were read."""
        self._display({scores.name: scores.notes for scores in matchers})

    def display_section_notes(self, analyses: Sequence[Analysis], *sections: str) -> None:
        """Display the notes of `sections`, and the reason for each one that was omitted."""
        notes: dict[str, list[str]] = {analysis.name: [] for analysis in analyses}
        for analysis in analyses:
            for section in sections:
                notes[analysis.name] += getattr(analysis.results.get(section), "notes", ())
                if error := analysis.errors.get(section):
                    reason = error.removeprefix(f"{analysis.name}: ")
                    notes[analysis.name].append(f"no {section}. {reason[0].upper()}{reason[1:]}")
        self._display(notes)

    def _display(self, notes: Mapping[str, Sequence[str]]) -> None:
        """Display the new ones among each system's `notes` as a Markdown list."""
        names_by_note: dict[str, dict[str, None]] = {}
        for name, system_notes in notes.items():
            for note in system_notes:
                text = _DUPLICATE_NOTE if note.startswith(DUPLICATE_NOTE_PREFIX) else note
                if text not in self.displayed_notes:
                    names_by_note.setdefault(text, {})[name] = None
        self.displayed_notes.update(names_by_note)
        items = []
        for note, names in names_by_note.items():
            text = _escape_note(note if self.show_ids else redact_ids(note))
            items.append(f"- {escape_markdown(', '.join(names))}: {text}")
        if items:
            display_markdown("\n".join(items))


def redact_ids(note: str) -> str:
    """Return `note` with a placeholder for each quoted value that could be an id."""
    return _QUOTED_PATTERN.sub(lambda match: match[0] if match["noun"] else "(id hidden)", note)


def _escape_note(note: str) -> str:
    """Escape `note` for Markdown, except for backticked parameter names, which stay code."""
    parts = re.split(r'(`[a-z_]+(?:=[\w".-]*)?`)', note)
    return " ".join(
        part if index % 2 else escape_markdown(part) for index, part in enumerate(parts)
    )
