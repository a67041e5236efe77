"""Tells why a fold failed: for want of a working database, or for something in its own work."""

import traceback
from pathlib import Path

from pymongo.errors import BulkWriteError, OperationFailure, WriteConcernError

from wakeline_store.mongo.connection import describe, is_disk_full, is_passing

_INTERRUPTED = 11601
# A server that is starting, stopping, changing its role, or refusing us.
_OUTAGE_CODES = frozenset({
    6, 7, 13, 18, 24, 46, 63, 64, 89, 91, 133, 134, 150, 189, 202, 262, 358, 365, 371, 384, 391, 8000, 9001,
    10107, 11600, 11602, 12501, 13388, 13435, 13436,
})  # fmt: skip
_OUTLASTED = 290  # TransactionExceededLifetimeLimitSeconds


def is_conflict(error: BaseException) -> bool:
    """Whether another transaction or an election ended this one, so that it can simply be repeated."""
    if not isinstance(error, OperationFailure) or error.code == _OUTLASTED:
        return False
    return error.has_error_label("TransientTransactionError") or error.code == _INTERRUPTED


def is_outage(error: BaseException) -> bool:
    """Whether it would have struck any other work too."""
    if is_disk_full(error):
        return True
    if isinstance(error, BulkWriteError):
        codes = {failure["code"] for failure in error.details["writeErrors"]}
        return bool(error.details["writeConcernErrors"] or codes & _OUTAGE_CODES)
    if isinstance(error, OperationFailure) and not isinstance(error, WriteConcernError):
        is_unsure = error.has_error_label("UnknownTransactionCommitResult")
        return is_unsure or is_conflict(error) or error.code in _OUTAGE_CODES
    return is_passing(error)


def cause_of(error: BaseException) -> str:
    """For an operator. It quotes no event, since an error's own text may."""
    if isinstance(error, OperationFailure):
        return describe(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {place.name} ({Path(place.filename).name}, line {place.lineno})."
