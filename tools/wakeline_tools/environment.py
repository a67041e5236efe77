"""Finds the settings: the environment first, then the file that `wakeline up` wrote."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

from pydantic import SecretStr, ValidationError
from pydantic_settings import EnvSettingsSource, SettingsError

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings

PREFIX = "WAKELINE_"
STACK_ENV_FILE = Path(".wakeline/env")

_ADDRESSES = ("WAKELINE_URL", "WAKELINE_MONGO_URL", "WAKELINE_KAFKA_BOOTSTRAP", "WAKELINE_JWKS_URL")
_SECRETS = tuple(
    PREFIX + name.upper()
    for name, field in Settings.model_fields.items()
    if SecretStr in (field.annotation, *get_args(field.annotation))
)


def load_settings() -> Settings:
    variables = with_secret_files({name.upper(): value for name, value in os.environ.items()})
    if os.path.isfile(STACK_ENV_FILE):  # noqa: PTH113 - Path.is_file raises in a folder that we may not enter
        stack = with_secret_files(read_env_file(STACK_ENV_FILE))
        # All or nothing: the local stack's token, secret and broker must not mix with another deployment's.
        if not _names_another_deployment(variables, stack):
            variables = stack | variables
    return parse_settings(variables)


def read_env_file(path: Path | str) -> dict[str, str]:
    """Reads shell-quoted `export NAME='value'` lines. Nothing is expanded or run."""
    try:
        words = shlex.split(_read_text(path, str(path)), comments=True)
    except ValueError:
        raise WakelineError(f"{path} has an unclosed quote. Mend it, or run `wakeline up` again.") from None
    assignments = [word.partition("=") for word in words if word != "export"]
    if not all(name.isidentifier() and equals for name, equals, _ in assignments):
        raise WakelineError(f"{path} has a line that is not `export NAME='value'`. Mend or remove it.")
    return {name: value for name, _, value in assignments}


def _read_text(path: Path | str, description: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise WakelineError(f"Cannot read {description}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise WakelineError(f"Cannot read {description}: it is not UTF-8 text.") from None


def with_secret_files(variables: Mapping[str, str]) -> dict[str, str]:
    resolved = dict(variables)
    for name in _SECRETS:
        if path := variables.get(f"{name}_FILE"):
            if variables.get(name):
                raise WakelineError(f"Both {name} and {name}_FILE are set. Unset one of them.")
            # The path is not shown: it may be the secret itself, put in the wrong variable.
            resolved[name] = _read_text(path, f"the file that {name}_FILE names").rstrip("\n")
    return resolved


def _names_another_deployment(variables: Mapping[str, str], stack: Mapping[str, str]) -> bool:
    return any(
        variables[name].rstrip("/") != stack.get(name, "").rstrip("/")
        for name in _ADDRESSES
        if variables.get(name)
    )


def parse_settings(variables: Mapping[str, str]) -> Settings:
    source = EnvSettingsSource(Settings)
    source.env_vars = {name.lower(): value for name, value in variables.items()}
    try:
        return Settings(**source())
    except ValidationError as error:
        problems = [
            f"{PREFIX}{str(problem['loc'][0]).upper()} is invalid: {problem['msg']}."
            if problem["loc"]
            else problem["msg"]
            for problem in error.errors()
        ]
        raise WakelineError(" ".join(problems)) from None
    except SettingsError as error:
        names = [PREFIX + name.upper() for name in Settings.model_fields if f'"{name}"' in str(error)]
        raise WakelineError(f"{', '.join(names)} is invalid: it must be JSON.") from None
