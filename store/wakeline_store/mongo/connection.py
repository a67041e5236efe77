"""The one module that imports the driver, and what the driver's errors mean."""

from typing import Any

from bson.errors import BSONError
from motor.motor_asyncio import (
    AsyncIOMotorClient,
    AsyncIOMotorClientSession,
    AsyncIOMotorCollection,
    AsyncIOMotorDatabase,
)
from pymongo.errors import (
    BulkWriteError,
    ConfigurationError,
    ConnectionFailure,
    ExecutionTimeout,
    OperationFailure,
    PyMongoError,
)

from wakeline_schemas.errors import WakelineError

Document = dict[str, Any]
Client = AsyncIOMotorClient[Document]
Database = AsyncIOMotorDatabase[Document]
Collection = AsyncIOMotorCollection[Document]
Session = AsyncIOMotorClientSession
DatabaseError = PyMongoError

QUERY_TIMEOUT_MS = 30_000
OLDEST_VERSION = (5, 2)  # brought $lastN and $minN
_NEEDED = f"wakeline needs MongoDB {OLDEST_VERSION[0]}.{OLDEST_VERSION[1]} or later"

_DUPLICATE_KEY = 11000
_TOO_LARGE_CODES = {10334, 17419, 17420}
_UNAUTHORIZED, _AUTHENTICATION_FAILED = 13, 18
_OUT_OF_DISK_SPACE = 14031
# An unknown command, expression, accumulator or stage, or one that the compatibility version forbids.
_UNSUPPORTED_CODES = {59, 115, 168, 224, 238, 15952, 31325, 40324}
_BAD_VALUE = 2
# The system's words, and Atlas's. They come under codes that have other causes too.
_DISK_FULL_WORDS = (
    "No space left on device",
    "Disk quota exceeded",
    "DiskUseThresholdExceeded",
    "over your space quota",
)


def connect(url: str) -> Client:
    try:
        # Majority reads too: an event that we skip as already stored must not be rolled back afterwards.
        return AsyncIOMotorClient(
            url,
            appname="wakeline",
            w="majority",
            journal=True,
            readConcernLevel="majority",
            readPreference="primary",
            serverSelectionTimeoutMS=5_000,
            connectTimeoutMS=5_000,
            socketTimeoutMS=120_000,
        )
    except (ConfigurationError, ValueError):
        # The driver's text may quote the password.
        raise WakelineError(
            "WAKELINE_MONGO_URL cannot be used. Check that it reads mongodb://host:port/, that its host"
            " resolves, and that a user and password in it are percent-encoded."
        ) from None
    except OSError as error:
        raise WakelineError(
            f"Cannot load a TLS file that WAKELINE_MONGO_URL names: {error.strerror}."
        ) from None


async def check_version(database: Database) -> None:
    build = await database.command("buildInfo")
    if tuple(build["versionArray"]) < OLDEST_VERSION:
        raise WakelineError(f"MongoDB is version {build['version']}, and {_NEEDED}. Upgrade it.")


async def insert_absent(collection: Collection, documents: list[Document]) -> list[Document]:
    """Insert what is not there yet, and return the documents whose id was taken."""
    if not documents:
        return []
    try:
        await collection.insert_many(documents, ordered=False)
    except BulkWriteError as error:
        failures = error.details["writeErrors"]
        if error.details["writeConcernErrors"] or any(item["code"] != _DUPLICATE_KEY for item in failures):
            raise
        return [documents[item["index"]] for item in failures]
    return []


def is_passing(error: BaseException) -> bool:
    """Whether the fault lies with the database rather than the data, so that waiting can cure it."""
    return isinstance(error, PyMongoError) and not is_too_large(error)


def is_too_large(error: BaseException) -> bool:
    if isinstance(error, BulkWriteError):
        return any(item["code"] in _TOO_LARGE_CODES for item in error.details["writeErrors"])
    return isinstance(error, BSONError) or (
        isinstance(error, OperationFailure) and error.code in _TOO_LARGE_CODES
    )


def is_disk_full(error: BaseException) -> bool:
    """Whether MongoDB says so. One that cannot write its journal ends instead, and tells no client why."""
    if not isinstance(error, OperationFailure):
        return False
    reply = {"code": error.code, **(error.details or {})}
    return any(
        failure.get("code") == _OUT_OF_DISK_SPACE
        or any(words in failure.get("errmsg", "") for words in _DISK_FULL_WORDS)
        for failure in (reply, *reply.get("writeErrors", ()), *reply.get("writeConcernErrors", ()))
        if failure.get("code") != _DUPLICATE_KEY  # whose message quotes the user's text
    )


def is_unreachable(error: BaseException) -> bool:
    return isinstance(error, ConnectionFailure)


def is_unsupported(error: BaseException) -> bool:
    """Whether this MongoDB lacks something that we use. Only an upgrade cures that."""
    if isinstance(error, ConfigurationError):  # too old for the driver, which has only text for it
        return "reports wire version" in str(error)
    if not isinstance(error, OperationFailure):
        return False
    is_unknown_filter = error.code == _BAD_VALUE and str(error).startswith(
        ("unknown operator", "unknown top level")
    )
    return is_unknown_filter or error.code in _UNSUPPORTED_CODES


def is_slow_query(error: BaseException) -> bool:
    return isinstance(error, ExecutionTimeout)


def _is_untrusted(error: BaseException) -> bool:
    # The driver keeps only the text of a failed handshake.
    return isinstance(error, ConnectionFailure) and "CERTIFICATE_VERIFY_FAILED" in str(error)


def is_refusal(error: BaseException) -> bool:
    if _is_untrusted(error):
        return True
    return isinstance(error, OperationFailure) and error.code in (_UNAUTHORIZED, _AUTHENTICATION_FAILED)


def describe(error: BaseException) -> str:
    """One line for a log or a terminal. The driver's own text can hold whole documents."""
    if is_disk_full(error):
        return "MongoDB's disk is full. Free some space, or enlarge the disk."
    if isinstance(error, BulkWriteError):
        failures = [*error.details["writeErrors"], *error.details["writeConcernErrors"]]
        return f"MongoDB refused a write (error code {failures[0].get('code')})."
    if _is_untrusted(error):
        return "MongoDB has a certificate that is not trusted. Check tlsCAFile in WAKELINE_MONGO_URL."
    if is_unsupported(error):
        code = f" (error {error.code})" if isinstance(error, OperationFailure) else ""
        return (
            f"This MongoDB lacks a command or an operator{code}: {_NEEDED}."
            " Check its version and its featureCompatibilityVersion."
        )
    if not isinstance(error, OperationFailure):
        return (
            f"MongoDB does not answer ({type(error).__name__}). Start it, or check WAKELINE_MONGO_URL."
            " If it ended by itself, check its disk space."
        )
    if error.code == _AUTHENTICATION_FAILED:
        return "MongoDB refused the user or password. Correct them in WAKELINE_MONGO_URL."
    if error.code == _UNAUTHORIZED:
        return "MongoDB denied access. Put a user with readWrite on the database in WAKELINE_MONGO_URL."
    return f"MongoDB answered with error {error.code} ({(error.details or {}).get('codeName', 'unnamed')})."
