"""Reads naming rules from YAML."""

import sys
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from wakeline_api.inputs import problems_of
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.rules import Rules

_NAMESPACE_KEYS = ("namespace", "from", "to")
# By what the line holds, since YAML's own message does not name these causes.
_HINTS = {
    "```": " Remove the lines with ```.",
    "\t": " Indent with spaces, not tabs.",
    "\xa0": " Replace the no-break space, which copying from a web page can leave, with a plain space.",
}


class _TextLoader(yaml.BaseLoader):
    """Every value stays text, so that `no` or `2024` is a name; a repeated key is an error, not a loss."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, value in node.value:
            if key.value in _NAMESPACE_KEYS and value.value == "" and not value.style:
                raise WakelineError(
                    f"Line {key.start_mark.line + 1} of the rules has no value for {key.value}. "
                    "Give one, or write '' for the empty namespace."
                )
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value} is repeated", problem_mark=key.start_mark
                )
            seen.add(key.value)
        return mapping


def read_rules(path: Path) -> Rules:
    try:
        value = yaml.load(sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes(), _TextLoader)
    except OSError as error:
        raise WakelineError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise WakelineError(f"{path}{line} is not valid YAML: {error.problem}.{_hint(error)}") from None
    except yaml.YAMLError:
        raise WakelineError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    if not isinstance(value, dict):
        raise WakelineError(f"{path} must have sections such as names. To remove all rules, write {{}}.")
    try:
        return Rules.model_validate({key: _typed(key, section) for key, section in value.items()})
    except ValidationError as error:
        faults = "; ".join(f"{place} {message}".strip() for place, message in problems_of(error))
        raise WakelineError(f"{path} has invalid rules: {faults}.") from None


def _hint(error: yaml.MarkedYAMLError) -> str:
    if "escape" in str(error.problem):
        return " Put patterns in single quotes."
    if (mark := error.problem_mark) is None or mark.buffer is None:
        return ""
    # A missing space after a key shows only in the next line.
    lines = "".join(mark.buffer.splitlines()[max(mark.line - 1, 0) : mark.line + 1])
    return next((hint for sign, hint in _HINTS.items() if sign in lines), "")


def _typed(key: str, section: Any) -> Any:
    if key == "linkSpellings":
        return {"true": True, "false": False}.get(str(section).lower(), section)
    return section or []
