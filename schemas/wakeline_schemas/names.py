"""The credentials that every name loses before its id is made.

This is a stored format: to take out more here would change the ids of stored assets. Further forms
belong in `masking`, which reaches names only through the preset `credentials`.
"""

import re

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


def clean_namespace(namespace: str) -> str:
    """Remove the password rather than mask it, so that the namespace is the same with or without one."""
    if "@" in namespace:
        namespace = _ORACLE_USER_INFO.sub("@", _USER_INFO.sub("", namespace))
    if "=" in namespace:
        # The added separator ends every value, so no search fails after a long scan. A password that
        # comes last takes it along, and then the separator before that password is the one cut off.
        namespace = clean_name(_PASSWORD.sub("", f"{namespace};")[:-1])
    return namespace


def clean_name(text: str) -> str:
    """Mask the passwords and tokens of every well-formed URI in the text."""
    if "://" not in text and "jdbc:" not in text:
        return text
    if "@" in text:
        text = _ORACLE_USER_INFO.sub(rf"\1/{MASK}@", _USER_INFO.sub(rf"\1:{MASK}@", text))
    return _SECRET_PARAMETER.sub(rf"\1{MASK}", text) if "=" in text else text
