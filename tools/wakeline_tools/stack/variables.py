"""The `WAKELINE_*` variables that tie a stack's processes together."""

import os
import shlex
from collections.abc import Mapping

from wakeline_schemas.settings import Settings
from wakeline_tools.environment import PREFIX, parse_settings, with_secret_files

# What says where a deployment is. A shell may still hold another stack's, so these are never passed on.
_STACK_DECIDES = ("MONGO_URL", "KAFKA_BOOTSTRAP", "KAFKA_SECURITY_PROTOCOL", "HOST", "URL", "TOKEN")


def inherited_variables() -> dict[str, str]:
    """The caller's own settings, in a form that also holds in another working directory."""
    return {
        name: os.path.abspath(value) if value and name.endswith("_FILE") else value  # noqa: PTH100
        for name, value in os.environ.items()
        if name.startswith(PREFIX)
        and name.isidentifier()
        and name.removeprefix(PREFIX).removesuffix("_FILE") not in _STACK_DECIDES
    }


def process_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Our environment with `variables` as its only settings."""
    others = {name: value for name, value in os.environ.items() if not name.upper().startswith(PREFIX)}
    return others | dict(variables)


def settings_from(variables: Mapping[str, str]) -> Settings:
    return parse_settings(with_secret_files(variables))


def export_lines(variables: Mapping[str, str]) -> str:
    return "".join(f"export {name}={_quoted(value)}\n" for name, value in sorted(variables.items()))


def _quoted(value: str) -> str:
    quoted = shlex.quote(value)
    return quoted if quoted.startswith("'") else f"'{quoted}'"
