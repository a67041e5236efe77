"""What the user sees while the stack is busy."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def step(description: str) -> Iterator[None]:
    """A moving bar on a terminal, and nothing elsewhere, where a failure should be the only line."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True) as progress:
        progress.add_task(description, total=None)
        yield


def announce(text: str) -> None:
    print(text, flush=True)
