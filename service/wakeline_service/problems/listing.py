"""A page of problems. The store says which they are, and the rules of health word them."""

from typing import NamedTuple

from wakeline_lineage.answers.health import Fault
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.problems import ProblemQuery
from wakeline_service.problems.findings import findings_of
from wakeline_store.clock import now
from wakeline_store.graph.generation import Generation


class Listed(NamedTuple):
    total: int
    problems: list[tuple[AssetState, Fault]]
    ended: int  # those of the page that have ended since their check, and are left out


async def list_problems(generation: Generation, query: ProblemQuery) -> Listed:
    total, rows = await generation.problems.search(query)
    late = {row.dataset for row in rows if row.kind == "late"}
    findings = await findings_of(generation, list({row.dataset for row in rows}), now(), late) if rows else []
    of = {asset.key: finding for finding in findings for asset in finding.names}
    problems = [
        (finding.names[0], fault)
        for row in rows
        if (finding := of.get(row.dataset)) and (fault := finding.problems.get(row.identity))
    ]
    return Listed(total, problems, len(rows) - len(problems))
