"""Appends the problems that began and ended to the change log."""

from wakeline_lineage.changes.announcing import FIRST_VERSION, Cause
from wakeline_lineage.changes.problems import Notices, changes_of_problems
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.change_detector import ChangeDetector
from wakeline_store.changes.log import ChangeLog
from wakeline_store.slicing import in_slices


async def announce(batch: FoldBatch, log: ChangeLog, notices: dict[Key, Notices]) -> None:
    """Each event has the whole entity, as every other does, for consumers that keep a copy of it."""
    if not notices:
        return
    await batch.assets.load(notices)
    diffs = await ChangeDetector(batch).diffs(set(notices))
    session = await batch.transaction.session()
    writer, versions = log.writer(await log.head(session)), await log.versions(list(notices), session)
    async for diff in in_slices(diffs):
        cause = Cause(event_of(batch.assets.states[diff.key].last), "wakeline")
        for change in changes_of_problems(
            diff, notices[diff.key], cause, versions.get(diff.key, FIRST_VERSION)
        ):
            writer.add_rendered(change)
    await log.append(writer, batch.transaction)
