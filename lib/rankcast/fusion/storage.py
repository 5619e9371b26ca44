"""The model file: versioned JSON with a checksum of its content."""

import hashlib
import json
from pathlib import Path
from typing import Any

from rankcast._files import write_atomically
from rankcast.errors import InputError

FORMAT = "rankcast-fusion"
VERSION = 2
MAX_BYTES = 2**26


def write_model(path: str | Path, content: dict[str, Any]) -> None:
    """Write `content` with the format's name, its version and a checksum."""
    document = {"format": FORMAT, "version": VERSION, "sha256": _compute_digest(content), **content}
    text = json.dumps(document, allow_nan=False) + "\n"
    try:
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot write the model ({error.strerror}).") from None


def read_model(path: str | Path) -> dict[str, Any]:
    """Return the content that `write_model` was given, in the current version's layout."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is not a fusion model: none is over {MAX_BYTES >> 20} MB.")
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot read the model ({error.strerror}).") from None
    except json.JSONDecodeError as error:
        raise build_corruption_error(
            path, f"line {error.lineno}, column {error.colno} is not JSON"
        ) from None
    except (UnicodeDecodeError, RecursionError):
        raise build_corruption_error(path, "it is not JSON text") from None
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise build_corruption_error(path, f'its "format" is not "{FORMAT}"')
    version = content.pop("version", None)
    if not isinstance(version, int) or version < 1:
        raise build_corruption_error(path, 'its "version" is not an integer of at least 1')
    if version > VERSION:
        raise InputError(
            f"{path} is a newer model file (version {version}) than this rankcast reads "
            f"(version {VERSION}). Upgrade rankcast."
        )
    if content.pop("sha256", None) != _compute_digest(content):
        raise build_corruption_error(path, "its content does not match its checksum")
    if version == 1 and content.get("method") == "context":
        _upgrade_context_model(content)
    return content


def _upgrade_context_model(content: dict[str, Any]) -> None:
    """Regroup a version 1 context model's parameters by rule, and give its inputs the quantiles."""
    fit, unknown = content["fit"], dict.fromkeys(["row_medians", "row_deviations"], (None, None))
    for matcher_input, matcher in zip(content["inputs"], fit["matchers"], strict=True):
        matcher_input["non_mated"] = matcher | unknown
    rules = {
        key: {"ratios": [matcher[key] for matcher in fit["matchers"]], "weights": fit[key]}
        for key in ("alone", "with_cohort")
    }
    content["fit"] = {"matchers": fit["matchers"], "rules": rules, "pooled_shift": True}


def build_corruption_error(path: str | Path, reason: str) -> InputError:
    """Return the error for a file that is not a valid model because of `reason`."""
    return InputError(
        f"{path} is damaged, or is not a fusion model: {reason}. Restore it, or train it again."
    )


def _compute_digest(content: dict[str, Any]) -> str:
    """Return the SHA-256 of `content`, independent of indentation, key order and 1 against 1.0."""
    canonical = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()
