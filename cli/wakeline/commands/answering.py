"""The options, printing and exit codes of the commands that answer a question."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from wakeline.commands.times import time_of
from wakeline.failing import print_failure
from wakeline.output import print_json, print_line
from wakeline_schemas.errors import WakelineError

FOUND_A_PROBLEM = 1
CANNOT_TELL = 3


def checked_time(option: typer.CallbackParam, text: str | None) -> str | None:
    if text is not None:
        time_of(option.opts[0], text)
    return text


Name = Annotated[str, typer.Argument(metavar="NAME", help="An asset's name, a part of it, or its id.")]
AsOf = Annotated[
    str | None,
    typer.Option(metavar="TIME", callback=checked_time, help="As it was at this ISO 8601 date or time."),
]
Depth = Annotated[int, typer.Option(metavar="N", min=0, max=100, help="Dataset to dataset is 1.")]
Limit = Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Items on the page.")]
Offset = Annotated[int, typer.Option(metavar="N", min=0, help="Items to skip.")]


def print_answer(as_json: bool, reply: object, lines: Iterable[str]) -> None:
    if as_json:
        print_json(reply)
    else:
        for line in lines:
            print_line(line)


@contextmanager
def failures_exit_apart(is_wanted: bool = True) -> Iterator[None]:
    """Where exit code 1 means that a problem was found, a failure to ask needs another."""
    try:
        yield
    except WakelineError as error:
        if not is_wanted:
            raise
        print_failure(error)
        raise typer.Exit(CANNOT_TELL) from None
