"""Remembers how far one pull has come: one source, one range, one destination."""

import hashlib
from pathlib import Path

import msgspec

from wakeline_schemas.errors import WakelineError
from wakeline_tools.environment import STACK_ENV_FILE
from wakeline_tools.stack.files import write_private

Identity = dict[str, str | None]


class Position(msgspec.Struct, frozen=True, rename="camel"):
    # When the last complete round began, and when the unfinished one did.
    caught_up_to: int | None = None
    round_began: int | None = None
    cursor: str | None = None


class _Content(msgspec.Struct):
    pull: Identity
    position: Position


class Checkpoint:
    def __init__(self, identity: Identity, path: Path | None) -> None:
        self._identity = identity
        digest = hashlib.sha256(ascii(sorted(identity.items())).encode()).hexdigest()[:16]
        self.path = path or STACK_ENV_FILE.parent / "pull" / f"{identity['source']}-{digest}.json"

    def load(self, *, restart: bool) -> Position:
        try:
            content = msgspec.json.decode(self.path.read_bytes(), type=_Content)
        except FileNotFoundError:
            return Position()
        except OSError as error:
            raise WakelineError(f"Cannot read the checkpoint {self.path}: {error.strerror}.") from None
        except ValueError:
            raise WakelineError(
                f"{self.path} is not a checkpoint. Remove it, or name another file with --checkpoint."
            ) from None
        if restart:
            return Position()
        if differing := [name for name, value in self._identity.items() if content.pull.get(name) != value]:
            raise WakelineError(
                f"{self.path} belongs to a pull that differs in: {', '.join(differing)}. "
                "Name another file with --checkpoint, or start over with --restart."
            )
        return content.position

    def save(self, position: Position) -> None:
        try:
            # Both private: a local stack may later keep its data in `.wakeline`.
            for folder in (self.path.parent.parent, self.path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private(self.path, msgspec.json.encode(_Content(self._identity, position)).decode())
        except OSError as error:
            raise WakelineError(
                f"Cannot write the checkpoint {self.path}: {error.strerror}. Name another with --checkpoint."
            ) from None

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
