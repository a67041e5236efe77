"""What `wakeline check` must say about dbt's trial builds."""

import json
from collections.abc import Callable

from examples.producers.answers import Answers
from examples.producers.checks import expect
from examples.producers.pipelines import Pipelines

Check = Callable[[Answers], None]


def without_catalog(pipelines: Pipelines) -> list[Check]:
    def lost_column_fails(answers: Answers) -> None:
        """`check` fails a dbt build that loses a column in use"""
        _expect_lost_phone(pipelines, answers, is_in_schema=False)

    return [_unchanged(pipelines), lost_column_fails]


def with_catalog(pipelines: Pipelines) -> list[Check]:
    def lost_column_fails(answers: Answers) -> None:
        """`check` fails that build also when a stale catalog still lists the column"""
        _expect_lost_phone(pipelines, answers, is_in_schema=True)

    return [_unchanged(pipelines), lost_column_fails]


def _unchanged(pipelines: Pipelines) -> Check:
    def unchanged_build_passes(answers: Answers) -> None:
        """`check` passes a second, unchanged dbt build, and stores nothing"""
        stored = answers.get("events")["total"]
        code, reply = answers.check(pipelines.dbt_trial())
        expect(f"the exit code of {reply}", code, 0)
        compared = {asset["name"].split(".")[-1] for asset in reply["compared"]}
        expect(
            "models that were not compared", {"charges", "district_takings", "rider_totals"} - compared, set()
        )
        expect("events", answers.get("events")["total"], stored)

    return unchanged_build_passes


def _expect_lost_phone(pipelines: Pipelines, answers: Answers, *, is_in_schema: bool) -> None:
    trial = pipelines.dbt_trial(drop_phone=True)
    listed = {
        field["name"]
        for line in trial.read_text().splitlines()
        for output in json.loads(line).get("outputs", [])
        if output["name"].endswith("rider_totals")
        for field in output["facets"].get("schema", {}).get("fields", [])
    }
    expect("the trial's schema lists phone", "phone" in listed, is_in_schema)
    code, reply = answers.check(trial)
    lost = [(each["asset"]["name"], each["column"]) for each in reply["breaking"]]
    expect("the exit code and the lost columns", (code, lost), (1, [("bikes.marts.rider_totals", "phone")]))
    affected = {each["asset"]["name"]: each["columns"] for each in reply["breaking"][0]["affected"]}
    expect("affected columns of best_riders", affected.get("bikes.reports.best_riders"), ["phone"])
