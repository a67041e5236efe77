"""What a stack remembers between two runs of `wakeline up`."""

import secrets
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack.files import write_private

STATE_FILE = "stack.json"


def _new_key_pair() -> str:
    return f"WL{secrets.token_hex(9).upper()}:{secrets.token_hex(20)}"


class State(BaseModel):
    jwt_secret: str = Field(default_factory=lambda: secrets.token_urlsafe(48), repr=False)
    encryption_key: str = Field(default_factory=lambda: secrets.token_hex(32), repr=False)
    aws_keys: str = Field(default_factory=_new_key_pair, repr=False)
    ports: dict[str, int] = Field(default_factory=dict)
    # By process: a hash of the settings that it was started with.
    started_with: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def load(cls, directory: Path) -> Self:
        path = directory / STATE_FILE
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except ValidationError:
            raise WakelineError(f"{path} is damaged. Run `wakeline down` and remove that file.") from None

    def save(self, directory: Path) -> None:
        write_private(directory / STATE_FILE, self.model_dump_json(indent=2) + "\n")
