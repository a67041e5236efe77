"""The stored naming rules."""

from collections import defaultdict
from dataclasses import dataclass

from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_schemas import jsontext
from wakeline_schemas.ids import content_key
from wakeline_schemas.rules import Rules
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import Database
from wakeline_store.mongo.encoding import loaded_text

Spelling = tuple[str, str, str]  # type, namespace and name


@dataclass(slots=True)
class Preview:
    # Each new spelling with the assets that would get it, itself included if it exists.
    changes: dict[Spelling, list[Spelling]]
    ignored: list[Spelling]


class Naming:
    def __init__(self, database: Database) -> None:
        self._meta = database["meta"]
        self._events = database["events"]

    async def read(self) -> tuple[bytes | None, Rules]:
        """The rules, after the digest by which `State` names them."""
        state = await self._meta.find_one({"_id": "state"}, ["rules", "rulesText"]) or {}
        return state.get("rules"), Rules.model_validate(jsontext.loads(state.get("rulesText") or "{}"))

    async def write(self, rules: Rules) -> None:
        text = jsontext.dumps(rules.as_json())
        digest = None if rules == Rules() else content_key(text)
        change: dict[str, object] = {"rules": digest, "rulesText": text}
        if await self._events.find_one({}, ["_id"]) is None:
            change["builtWith.rules"] = digest  # nothing was derived under other rules
        await self._meta.update_one(
            {"_id": "state", "rules": {"$ne": digest}}, {"$set": change, "$inc": {"epoch": 1}}
        )


async def preview(generation: Generation, rules: Rules) -> Preview:
    """What the rules would do to the assets as they are named now."""
    rename = NameRewriter(rules)
    changes, ignored, unchanged = defaultdict(list), [], set()
    async for asset in generation.assets.find({}, ["type", "namespace", "name"], batch_size=500):
        old = (asset["type"], loaded_text(asset["namespace"]), loaded_text(asset["name"]))
        new = rename(*old)
        if new is None:
            ignored.append(old)
        elif new == old[1:]:
            unchanged.add(old)
        else:
            changes[old[0], *new].append(old)
    merged = {new: sorted(olds + [new] * (new in unchanged)) for new, olds in sorted(changes.items())}
    return Preview(merged, sorted(ignored))
