"""`wakeline set-aside retry` and `erase`."""

from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from wakeline.output import JsonFlag, counted, print_line, print_result, print_table
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

if TYPE_CHECKING:
    from wakeline_schemas.stats import SetAsideErased, SetAsideReport, SetAsideRetried

_ID_HELP = "A job's id, as `wakeline status` lists it."


async def retry(
    job_id: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help=f"{_ID_HELP} All jobs if left out.", show_default=False),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Fold work that is set aside again. Exits with 1 if some of it fails again."""
    from wakeline.client import NATIVE, open_client

    path = "/set-aside" if job_id is None else _path(job_id)
    async with open_client() as client:
        reply: SetAsideRetried = await client.post(f"{NATIVE}{path}/retry", {})
    folded = reply["retried"] - reply["failedAgain"]
    text = f"Retried {counted(reply['retried'], 'job')}; {folded:,} reached the graph."
    print_result(as_json, reply, text if reply["retried"] else "Nothing is set aside.")
    if not as_json:
        print_set_aside(reply["setAside"])
    if reply["failedAgain"]:
        raise WakelineError(
            f"The work of {counted(reply['failedAgain'], 'job')} failed again, and is still set aside."
        )


async def erase(
    job_id: Annotated[str, typer.Argument(metavar="ID", help=_ID_HELP)], as_json: JsonFlag = False
) -> None:
    """Erase one job's events that are set aside, for good. Its other events stay."""
    from wakeline.client import NATIVE, open_client
    from wakeline_schemas.jsontext import loads
    from wakeline_schemas.stats import NO_JOB

    async with open_client() as client:
        reply: SetAsideErased = loads(await client.request("DELETE", NATIVE + _path(job_id)))
    print_result(as_json, reply, f"Erased {counted(reply['erased'], 'event')}.")
    if not as_json:
        print_set_aside(reply["setAside"])
        if job_id == NO_JOB:
            print_note("If an entry could not be decoded, `wakeline rebuild` adds its events to the graph.")
    if reply["failedAgain"]:
        raise WakelineError("Some of this job's work is still set aside. Mend its cause, then retry it.")


def print_set_aside(report: "SetAsideReport") -> None:
    rows = [
        (
            job["id"],
            job["namespace"],
            job["name"],
            f"{job['events']:,}",
            job["since"][:19] + "Z",
            next(iter(job["sampleIds"]), None),
            job["reason"],
        )
        for job in report["jobs"]
    ]
    if rows:
        print_line("")
        print_table(rows, ("SET ASIDE", "NAMESPACE", "NAME", "EVENTS", "SINCE", "SAMPLE", "REASON"))
    if report["total"] > len(rows):
        print_note(f"Only {len(rows):,} of the {report['total']:,} jobs set aside are listed.")


def _path(job_id: str) -> str:
    # An empty id or dots would name another route.
    if not job_id.strip("."):
        raise typer.BadParameter("give a job's id, as `wakeline status` lists it.")
    return f"/set-aside/{quote(job_id, safe='', errors='replace')}"
