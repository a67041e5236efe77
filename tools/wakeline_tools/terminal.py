"""Text that a terminal shows and never acts on."""

import re
import sys

# DEL and C1 controls, line separators, bidirectional overrides and lone surrogates: JSON leaves these bare.
UNSAFE_ABOVE_ASCII = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_TEXT = re.compile(rf"[\x00-\x1f{UNSAFE_ABOVE_ASCII}]")


def plain(value: object) -> str:
    """One line in which whatever a terminal would act on is spelled out, as in `\\x1b`."""
    text = "-" if value is None else str(value)
    return _UNSAFE_IN_TEXT.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_note(text: str) -> None:
    """For errors and hints, which stay out of a pipe."""
    print(plain(text), file=sys.stderr, flush=True)


def announce(text: str) -> None:
    """Our own words, which may span lines."""
    print(text, flush=True)
