"""Keeps credentials out of everything derived from an event."""

import re
from typing import Any

MASK = "***"

# The password runs to the last @ of the authority; `container@account` has no colon and stays.
_USER_INFO = re.compile(r"(?<=://)([^/?#@:;\s]*+(?:@[^/?#@:;\s]*+)?):(?!\d+[;?/])[^/\s]*@")
# Stopping at the next `:thin:` keeps the search linear.
_ORACLE_USER_INFO = re.compile(r"(?<=:thin:)([^/@:\s]++)/(?:(?!:thin:)[^@\s])++@")
_PASSWORD = re.compile(r"(?:^|(?<=[;&?]))(?:password|pwd)=(?:\{[^}]{0,512}\}|[^;&]*+)[;&]", re.IGNORECASE)
_SECRET_WORDS = (
    r"password|passwd|passphrase|pwd|secret|token|credentials?|(?:api|access|account|private|secret)[-_.]?key"
)
_SECRET_PARAMETER = re.compile(
    rf"([?&;](?:[\w.-]{{0,40}}(?:{_SECRET_WORDS}|signature)|sig)=)(?:\{{[^}}]{{0,512}}\}}|[^;&#\s'\"]+)",
    re.IGNORECASE,
)
_SECRET_KEY = re.compile(rf"(?:{_SECRET_WORDS})$", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"PASS|[A-Z_]PWD|SECRET|TOKEN|KEY|CREDENTIAL|AUTH|SIGNATURE", re.IGNORECASE)


def clean_namespace(namespace: str) -> str:
    """Remove the password rather than mask it, so that the namespace is the same with or without one."""
    if "@" in namespace:
        namespace = _ORACLE_USER_INFO.sub("@", _USER_INFO.sub("", namespace))
    if "=" in namespace:
        # The added separator ends every value, so no search fails after a long scan. A password that
        # comes last takes it along, and then the separator before that password is the one cut off.
        namespace = mask_text(_PASSWORD.sub("", f"{namespace};")[:-1])
    return namespace


def may_hold_credentials(text: str) -> bool:
    return ("://" in text or "jdbc:" in text) and ("@" in text or "=" in text)


def mask_text(text: str) -> str:
    """Mask the passwords and tokens of every URI in the text."""
    if "://" not in text and "jdbc:" not in text:
        return text
    if "@" in text:
        text = _ORACLE_USER_INFO.sub(rf"\1/{MASK}@", _USER_INFO.sub(rf"\1:{MASK}@", text))
    return _SECRET_PARAMETER.sub(rf"\1{MASK}", text) if "=" in text else text


def mask_facet(name: str, facet: Any) -> Any:
    masked = _mask_value(facet)
    if name == "environmentVariables" and isinstance(masked, dict):
        variables = masked.get("environmentVariables")
        if isinstance(variables, dict):
            masked["environmentVariables"] = {
                key: MASK if _SECRET_VARIABLE.search(key) else value for key, value in variables.items()
            }
        for variable in variables if isinstance(variables, list) else ():
            if isinstance(variable, dict) and _SECRET_VARIABLE.search(str(variable.get("name"))):
                variable["value"] = MASK
    return masked


def _mask_value(value: Any) -> Any:
    if isinstance(value, str):
        return mask_text(value)
    if isinstance(value, list):
        return [_mask_value(item) for item in value]
    if isinstance(value, dict):
        return {
            mask_text(key): MASK
            if isinstance(item, str) and _SECRET_KEY.search(key[-40:])
            else _mask_value(item)
            for key, item in value.items()
        }
    return value
