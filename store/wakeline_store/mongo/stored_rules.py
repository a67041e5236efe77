"""The naming rules as the `meta` collection holds them."""

from wakeline_schemas import jsontext
from wakeline_schemas.ids import content_key
from wakeline_schemas.rules import PRESETS, Rules

# The sections that came with the first format. Rules that use no others keep the digest they had then.
_FIRST_SECTIONS = ("namespaces", "names", "ignore")


def stored_form(rules: Rules) -> tuple[bytes | None, bytes]:
    """The digest and the text."""
    sections, defaults = rules.as_json(), Rules().as_json()
    used = {key: value for key, value in sections.items() if key in _FIRST_SECTIONS or value != defaults[key]}
    text = jsontext.dumps(used)
    return None if sections == defaults else content_key(text), text


def rules_of_new_database() -> Rules:
    return Rules.model_validate({"presets": list(PRESETS)})
