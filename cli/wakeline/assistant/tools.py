"""One tool for each question. An assistant reads the docstrings and the parameters' descriptions."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from wakeline.asking import ask, ask_about, ask_check, ask_run, ask_runs
from wakeline.client import ApiClient
from wakeline.resolving import meant_asset
from wakeline_schemas.answers.causes import ProblemKind
from wakeline_schemas.kinds import AssetType, RunState

Name = Annotated[str, Field(description="A dataset's or job's name, or a part of it.")]
Namespace = Annotated[str | None, Field(description="Look for the name only in this namespace.")]
OfType = Annotated[AssetType | None, Field(description="What the name is, if it could be either.")]
AsOf = Annotated[str | None, Field(description="Answer as at this ISO 8601 date or time, instead of now.")]
Before = Annotated[str | None, Field(description="Only before this ISO 8601 date or time.")]
Depth = Annotated[int, Field(ge=0, le=100, description="How many steps to follow.")]
Limit = Annotated[int, Field(ge=1, le=100, description="Items on the page.")]
Offset = Annotated[int, Field(ge=0, description="Items to skip.")]


@dataclass(frozen=True)
class Tools:
    client: ApiClient

    def all(self) -> list[Callable[..., Awaitable[Any]]]:
        about_one = (self.health, self.why, self.impact, self.history, self.list_runs, self.get_run)
        return [self.search, *about_one, self.exposure, self.problems, self.check]

    async def search(
        self, text: str, type: AssetType | None = None, limit: Limit = 20, offset: Offset = 0
    ) -> Any:
        """Find datasets and jobs by name, column, tag, owner or namespace, best match first."""
        return await ask(self.client, "/search", {"q": text, "type": type, "limit": limit, "offset": offset})

    async def health(
        self, name: Name, namespace: Namespace = None, type: OfType = None, as_of: AsOf = None
    ) -> Any:
        """Can a dataset be trusted now: its last write, freshness, tests and row counts.

        For a job: its latest run, its failures, and whether it is getting slower.
        """
        asset = await meant_asset(self.client, name, namespace, type)
        return await ask_about(self.client, asset, "health", {"asOf": as_of})

    async def why(
        self, name: Name, namespace: Namespace = None, type: OfType = None, as_of: AsOf = None
    ) -> Any:
        """Why a dataset is stale or wrong: what is wrong with it or upstream, likeliest origin first."""
        asset = await meant_asset(self.client, name, namespace, type)
        return await ask_about(self.client, asset, "causes", {"asOf": as_of})

    async def impact(
        self,
        name: Name,
        column: Annotated[str | None, Field(description="Only this column changes.")] = None,
        depth: Depth = 100,
        namespace: Namespace = None,
        type: OfType = None,
        as_of: AsOf = None,
    ) -> Any:
        """What breaks if a dataset, a column or a job changes. `possible` marks what lies beyond a gap."""
        asset = await meant_asset(self.client, name, namespace, type)
        return await ask_about(
            self.client, asset, "impact", {"column": column, "depth": depth, "asOf": as_of}
        )

    async def history(
        self,
        name: Name,
        namespace: Namespace = None,
        type: OfType = None,
        before: Before = None,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> Any:
        """The changes to an asset's schema, SQL, inputs, outputs and owners, newest first."""
        asset = await meant_asset(self.client, name, namespace, type)
        return await ask_about(
            self.client, asset, "history", {"before": before, "limit": limit, "offset": offset}
        )

    async def list_runs(
        self,
        name: Name | None = None,
        namespace: Namespace = None,
        type: OfType = None,
        state: RunState | None = None,
        before: Before = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> Any:
        """Runs, newest first: all, those of the named job, or those that used the named dataset."""
        query: dict[str, Any] = {"state": state, "to": before, "limit": limit, "offset": offset}
        return await ask_runs(self.client, name, namespace, type, query)

    async def get_run(
        self,
        run_id: Annotated[str, Field(description="A run's `id` or `runId`, from another reply.")],
        depth: Depth = 3,
    ) -> Any:
        """One run with its error and datasets, and the runs that wrote what it read."""
        run = await ask_run(self.client, run_id, depth)
        # Facets have no bound on their keys, and may hold a job's whole configuration.
        del run["facets"]
        for dataset in (*run["inputs"], *run["outputs"]):
            dataset.pop("inputFacets", None)
            dataset.pop("outputFacets", None)
        run["caveats"] = run["upstream"].pop("caveats")
        return run

    async def exposure(
        self,
        tag: Annotated[str, Field(description="A tag's key, such as pii, or key=value.")],
        depth: Depth = 100,
    ) -> Any:
        """Where tagged data flows, and whether it is masked on the way."""
        return await ask(self.client, "/exposure", {"tag": tag, "depth": depth})

    async def problems(
        self,
        owner: str | None = None,
        namespace: str | None = None,
        kind: ProblemKind | None = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> Any:
        """What is wrong anywhere: failed runs, failed tests and late datasets."""
        query: dict[str, Any] = {"owner": owner, "namespace": namespace, "kind": kind}
        return await ask(self.client, "/problems", query | {"limit": limit, "offset": offset})

    async def check(
        self,
        events: Annotated[list[dict[str, Any]], Field(description="The OpenLineage events of a trial run.")],
    ) -> Any:
        """May a change be merged: whether its trial run loses a column that is in use. Stores nothing."""
        return await ask_check(self.client, events)
