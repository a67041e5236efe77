"""`wakeline export`."""

import gzip
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from wakeline.commands import filters
from wakeline.output import JsonFlag, counted, print_bytes, print_json
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

Write = Callable[[bytes], object]

_GZIP_LEVEL = 3  # higher ones take several times as long, for a few per cent


@filters.takes_filters
def export(
    chosen: filters.Chosen,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Compressed if it ends in .gz. - is stdout.")
    ] = "-",
    as_json: JsonFlag = False,
) -> None:
    """Write stored events as JSON Lines, which `send` reads back."""
    import asyncio

    if output == "-":
        count = asyncio.run(_download(chosen, print_bytes))
    else:
        try:
            with _whole_file(Path(output)) as write:
                count = asyncio.run(_download(chosen, write))
        except OSError as error:
            raise WakelineError(f"Cannot write {output}: {error.strerror}.") from None
    if as_json and output != "-":
        print_json({"exported": count})
    else:
        print_note(f"Exported {counted(count, 'event')}.")


async def _download(chosen: filters.Chosen, write: Write) -> int:
    from wakeline.client import NATIVE, open_client

    count, is_complete = 0, False
    unfinished = bytearray()

    def take(chunk: bytes) -> None:
        """Writes whole lines only, and not the empty one that marks the end."""
        nonlocal count, is_complete, unfinished
        end = chunk.rfind(b"\n") + 1
        if end:
            lines, unfinished = bytes(unfinished) + chunk[:end], bytearray()
            is_complete = lines == b"\n" or lines.endswith(b"\n\n")
            lines = lines[:-1] if is_complete else lines
            count += lines.count(b"\n")
            write(lines)
        unfinished += chunk[end:]

    async with open_client() as client:
        await client.request("GET", f"{NATIVE}/events/export", query=chosen | {"endMark": "true"}, sink=take)
    # A proxy may pass on a broken stream as if it had ended well.
    if not is_complete:
        raise WakelineError(f"The export was cut off after {counted(count, 'event')}. See the API's log.")
    return count


@contextmanager
def _whole_file(path: Path) -> Iterator[Write]:
    """The file gets its name only when it is complete, so a failed export never replaces a good one."""
    is_special = path.exists() and not path.is_file()  # a pipe or a device
    final = path if is_special else path.resolve()
    partial = final if is_special else final.with_name(f".{final.name}.{os.getpid()}.part")
    with ExitStack() as cleanup:
        if not is_special:
            cleanup.callback(partial.unlink, missing_ok=True)
        with partial.open("wb") as file:
            if final.is_file():
                shutil.copymode(final, partial)
            if path.suffix == ".gz":
                with gzip.GzipFile(path.name, "wb", _GZIP_LEVEL, file) as packed:
                    yield packed.write
            else:
                yield file.write
        if not is_special:
            partial.replace(final)
