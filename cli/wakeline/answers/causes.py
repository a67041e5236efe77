"""What is wrong with an asset or anywhere, as a colleague would put it."""

from collections.abc import Iterator

from wakeline.answers import phrases
from wakeline.output import counted
from wakeline_schemas.answers.causes import CauseRecord, Causes
from wakeline_schemas.answers.problems import ProblemPage

# These may be harmless, so they get one line each and are never called the trouble.
_CHANGES = ("schemaChange", "codeChange")


def cause_lines(answer: Causes) -> Iterator[str]:
    faults = [cause for cause in answer["causes"] if cause["kind"] not in _CHANGES]
    changes = [cause for cause in answer["causes"] if cause["kind"] in _CHANGES]
    yield _finding(answer, faults)
    for fault in faults:
        yield from _details(fault)
    if changes:
        yield "Recent changes that may matter:"
    for change in changes:
        facts = filter(None, (phrases.minute(change["at"]), phrases.owners(change["asset"])))
        yield f"- {change['message']} ({', '.join(facts)})"
    yield from phrases.caveat_lines(answer["caveats"])


def problem_lines(page: ProblemPage) -> Iterator[str]:
    for problem in page["problems"]:
        yield from _details(problem)
    yield (
        phrases.page_line(page, len(page["problems"]), "problem")
        if page["total"]
        else "No problem was found."
    )
    yield from phrases.caveat_lines(page["caveats"])


def _finding(answer: Causes, faults: list[CauseRecord]) -> str:
    if not faults:
        verdict = "No fault was found" if answer["causes"] or answer["caveats"] else "Nothing is wrong"
        return f"{verdict} in {phrases.title(answer['asset'])} or upstream of it."
    name, depth = answer["asset"]["name"], faults[0]["depth"]
    place = f"{counted(depth, 'step')} upstream, at {faults[0]['asset']['name']}" if depth else "there"
    return f"The trouble with {name} most likely starts {place}."


def _details(cause: CauseRecord) -> Iterator[str]:
    run, is_late = cause["run"], cause["kind"] == "late"
    error = phrases.error_line(run["error"] if run else None)
    yield f"- {cause['message']}"
    yield from phrases.labelled(
        [
            ("Due by" if is_late else "When", phrases.minute(cause["at"])),
            ("Last run" if is_late else "Run", f"{run['runId']} of {run['jobName']}" if run else ""),
            ("Error", "" if error in cause["message"] else error),
            ("Owner", phrases.owners(cause["asset"]) or "none is recorded"),
        ]
    )
