"""The stored naming rules."""

from wakeline_schemas import jsontext
from wakeline_schemas.rules import STORED, Rules
from wakeline_store.mongo.connection import Database, insert_absent
from wakeline_store.mongo.stored_rules import stored_form


class Naming:
    def __init__(self, database: Database) -> None:
        self._meta = database["meta"]
        self._events = database["events"]
        self._former = database["former_rules"]

    async def read(self) -> tuple[bytes | None, Rules]:
        """The rules, after the digest by which `State` names them."""
        state = await self._meta.find_one({"_id": "state"}, ["rules", "rulesText"]) or {}
        sections = jsontext.loads(state.get("rulesText") or "{}")
        return state.get("rules"), Rules.model_validate(sections, context=STORED)

    async def former(self) -> list[Rules]:
        """Those that were replaced. The change log may still have the names that they gave."""
        rows = self._former.find({})
        return [Rules.model_validate(jsontext.loads(row["text"]), context=STORED) async for row in rows]

    async def write(self, rules: Rules) -> None:
        digest, text = stored_form(rules)
        change: dict[str, object] = {"rules": digest, "rulesText": text}
        if await self._events.find_one({}, ["_id"]) is None:
            change["builtWith.rules"] = digest  # nothing was derived under other rules
        elif (replaced := stored_form((await self.read())[1]))[0] not in (None, digest):
            await insert_absent(self._former, [{"_id": replaced[0], "text": replaced[1]}])
        await self._meta.update_one(
            {"_id": "state", "rules": {"$ne": digest}}, {"$set": change, "$inc": {"epoch": 1}}
        )
