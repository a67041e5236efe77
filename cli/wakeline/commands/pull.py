"""`wakeline pull`."""

from contextlib import AbstractAsyncContextManager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline.commands.filters import From, To
from wakeline.commands.times import seconds_of, time_of
from wakeline.output import JsonFlag, counted, print_result
from wakeline_tools.terminal import print_note

if TYPE_CHECKING:
    from wakeline.sending.delivery import Delivery
    from wakeline_tools.pulling.source import Source


class Service(StrEnum):
    MATILLION = "matillion"
    DATAZONE = "datazone"
    MARQUEZ = "marquez"


# Marquez has no limit of its own; its default here keeps a reply small.
_PAGE_SIZES = {Service.MATILLION: 100, Service.DATAZONE: 50, Service.MARQUEZ: 500}


def pull(
    service: Annotated[Service, typer.Argument(case_sensitive=False, help="The kind of API to read.")],
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Its base URL. DataZone's default is AWS.")
    ] = None,
    since: From = None,
    until: To = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep copying new events.")] = False,
    overlap: Annotated[
        str, typer.Option(metavar="DURATION", help="With --follow: how late an event may reach the source.")
    ] = "1h",
    interval: Annotated[
        str, typer.Option(metavar="DURATION", help="With --follow: the pause between rounds.")
    ] = "1m",
    token: Annotated[
        str | None, typer.Option(help="The source's token. Default: MATILLION_TOKEN or MARQUEZ_TOKEN.")
    ] = None,
    token_file: Annotated[str | None, typer.Option(metavar="FILE", help="A file with that token.")] = None,
    domain: Annotated[str | None, typer.Option(metavar="ID", help="DataZone: the domain, dzd_...")] = None,
    region: Annotated[str | None, typer.Option(metavar="NAME", help="DataZone: the AWS region.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="DataZone: the AWS profile.")] = None,
    page_size: Annotated[int | None, typer.Option(metavar="N", min=1, help="Events per request.")] = None,
    retries: Annotated[int, typer.Option(metavar="N", min=0, help="Further tries of a request.")] = 8,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: a file in .wakeline/pull.")
    ] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Ignore the checkpoint.")] = False,
    http: Annotated[bool, typer.Option("--http", help="Deliver to the API even when Kafka is set.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Copy events from Matillion, DataZone or Marquez."""
    import asyncio

    from wakeline.sending import pulling
    from wakeline_tools.environment import load_settings
    from wakeline_tools.pulling.source import Span

    if follow and until is not None:
        raise typer.BadParameter("--follow has no end, so it cannot go with --to.")
    span = Span(
        time_of("--from", "1970-01-01" if since is None else since),
        time_of("--to", "9999-01-01" if until is None else until),
    )
    if span.start >= span.end:
        raise typer.BadParameter("--from must be earlier than --to.")
    durations = seconds_of("--overlap", overlap), seconds_of("--interval", interval)
    plan = pulling.Plan(span, follow, *durations, checkpoint, restart, http)
    size = page_size or _PAGE_SIZES[service]
    if service is not Service.MARQUEZ and size > _PAGE_SIZES[service]:
        raise typer.BadParameter(f"{service} takes a --page-size of at most {_PAGE_SIZES[service]}.")

    opening: AbstractAsyncContextManager[Source]
    if service is Service.DATAZONE:
        if token or token_file:
            raise typer.BadParameter("datazone takes AWS credentials, not a token.")
        if not domain:
            raise typer.BadParameter("datazone needs --domain.")
        from wakeline_tools.pulling.datazone import open_datazone

        opening = open_datazone(domain, url, region, profile, size, retries)
    else:
        if domain or region or profile:
            raise typer.BadParameter("--domain, --region and --profile are for datazone.")
        if not url:
            raise typer.BadParameter(f"{service} needs --url.")
        from wakeline_tools.pulling.client_credentials import matillion_credentials
        from wakeline_tools.pulling.credentials import SourceToken
        from wakeline_tools.pulling.marquez import Marquez
        from wakeline_tools.pulling.matillion import Matillion

        given = SourceToken(f"{service.upper()}_TOKEN", token, token_file)
        if service is Service.MATILLION:
            opening = Matillion.opened(url, matillion_credentials(given), size, retries)
        else:
            opening = Marquez.opened(url, given, size, retries)

    report = partial(_print_outcome, as_json)
    delivery = asyncio.run(pulling.pull(service.value, opening, plan, load_settings(), report))
    if delivery.refused or delivery.unlisted:
        raise typer.Exit(1)


def _print_outcome(as_json: bool, delivery: "Delivery") -> None:
    refused = f" {counted(delivery.refused, 'event')} could not be sent." if delivery.refused else ""
    text = f"Pulled {counted(delivery.sent, 'event')} into {delivery.destination}.{refused}"
    counts = {"sent": delivery.sent, "refused": delivery.refused}
    if delivery.unlisted:
        counts["unlisted"] = delivery.unlisted
        print_note(
            f"Not copied: {counted(delivery.unlisted, 'event')} that Marquez counts but does not list. "
            "Its API leaves out job and dataset events; send those from its lineage_events table."
        )
    print_result(as_json, counts, text)
