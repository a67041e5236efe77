"""`wakeline up` and `wakeline down`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DIRECTORY = Path(".wakeline")

Directory = Annotated[
    Path,
    typer.Option("--dir", metavar="DIR", file_okay=False, help="Where the stack keeps its data and logs."),
]


def up(
    directory: Directory = DEFAULT_DIRECTORY,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The API's port; 0 takes a free one. [default: as before, or 8080]"
        ),
    ] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Return once all is ready.")] = False,
    sample: Annotated[bool, typer.Option("--sample", help="Load a small company's events.")] = False,
    no_kafka: Annotated[
        bool, typer.Option("--no-kafka", help="Run without a broker, and without Java.")
    ] = False,
    services_only: Annotated[
        bool, typer.Option("--services-only", help="Run MongoDB and Kafka, but no worker and no API.")
    ] = False,
) -> None:
    """Run MongoDB, Kafka, a worker and the API on 127.0.0.1."""
    if sample and services_only:
        raise typer.BadParameter("--sample needs the worker and the API, so leave out --services-only.")

    import asyncio

    from wakeline_tools.stack.lifecycle import Stack
    from wakeline_tools.stack.plan import Options
    from wakeline_tools.stack.signals import endings_as_interrupts
    from wakeline_tools.stack.summary import summary
    from wakeline_tools.terminal import announce

    stack = Stack(directory)
    with endings_as_interrupts():
        settings = stack.up(Options(api_port=port, kafka=not no_kafka, services_only=services_only))
        try:
            if sample:
                from wakeline.sending.sample import load_sample

                asyncio.run(load_sample(settings))
            announce(summary(settings, stack.env_file, has_api=not services_only, detached=detach))
            if not detach:
                with suppress(KeyboardInterrupt):
                    stack.watch()
        finally:
            if not detach:
                stack.down()


def down(directory: Directory = DEFAULT_DIRECTORY) -> None:
    """Stop the local stack. Its data stays."""
    from wakeline_tools.stack.lifecycle import Stack

    stack = Stack(directory)
    print(
        f"Stopped the stack in {stack.directory}." if stack.down() else f"No stack runs in {stack.directory}."
    )
