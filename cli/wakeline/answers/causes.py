"""What is wrong with an asset or anywhere, as a colleague would put it."""

from collections.abc import Iterator

from wakeline.answers import phrases
from wakeline.output import counted
from wakeline_schemas.answers.causes import CauseRecord, Causes
from wakeline_schemas.answers.problems import ProblemPage


def cause_lines(answer: Causes) -> Iterator[str]:
    causes = answer["causes"]
    if causes:
        first = causes[0]
        place = f"{counted(first['depth'], 'step')} upstream, at {first['asset']['name']}"
        yield f"The trouble with {answer['asset']['name']} most likely starts " + (
            f"{place}." if first["depth"] else "there, not upstream."
        )
        yield from _details(first)
    else:
        known = "No cause was found" if answer["caveats"] else "Nothing is wrong"
        yield f"{known} in {phrases.title(answer['asset'])} or upstream of it."
    if causes[1:]:
        yield "Also:"
    for cause in causes[1:]:
        yield from _details(cause)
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


def _details(cause: CauseRecord) -> Iterator[str]:
    run = cause["run"]
    error = phrases.error_line(run["error"] if run else None)
    yield f"- {cause['message']}"
    yield from phrases.labelled(
        [
            ("When", phrases.minute(cause["at"])),
            ("Run", f"{run['runId']} of {run['jobName']}" if run else ""),
            ("Error", "" if error in cause["message"] else error),
            ("Owner", phrases.owners(cause["asset"]) or "none is recorded"),
        ]
    )
