"""Reads an option such as `--ttl 12h` or `--from 2026-03-01`."""

import re

import typer

_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds_of(option: str, duration: str) -> int:
    match = re.fullmatch(r"([1-9][0-9]{0,8})([smhdw]?)", duration)
    if not match:
        raise typer.BadParameter("use a number above 0 and s, m, h, d or w, such as 30d.", param_hint=option)
    return int(match[1]) * _UNIT_SECONDS[match[2]]


def time_of(option: str, text: str, alternative: str = "") -> int:
    from wakeline_schemas.times import parse_bound

    try:
        return parse_bound(text)
    except ValueError as error:
        raise typer.BadParameter(f"{error}{alternative}.", param_hint=option) from None
