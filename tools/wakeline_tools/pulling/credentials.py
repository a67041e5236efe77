"""The bearer token of a source. It is never wakeline's own."""

import hashlib
import os
import re
from pathlib import Path
from typing import Protocol

import aiohttp
import jwt

from wakeline_schemas.errors import WakelineError


class Credentials(Protocol):
    remedy: str

    async def bearer(self, session: aiohttp.ClientSession) -> str | None: ...

    def drop_refused(self) -> bool:
        """Whether another try would have a new token."""

    def account(self) -> str | None: ...


class SourceToken:
    """From a flag, else from `variable` or the file that `variable`_FILE names."""

    def __init__(self, variable: str, text: str | None, file: str | None) -> None:
        self.remedy = f"Give a valid token in {variable}, --token-file or --token."
        if not (text or file):
            text, file = os.environ.get(variable), os.environ.get(f"{variable}_FILE")
        if text and file:
            raise WakelineError("The source's token is given both as text and as a file. Give one of them.")
        self._text = text
        self._file = Path(file) if file else None
        self._is_rereadable = bool(file) and os.path.isfile(file or "")  # noqa: PTH113 - never raises

    @property
    def is_given(self) -> bool:
        return bool(self._text or self._file)

    async def bearer(self, session: aiohttp.ClientSession) -> str | None:
        return self.current()

    def drop_refused(self) -> bool:
        return False

    def current(self) -> str | None:
        """A file is read each time, so that a token can be renewed under a long pull. A pipe is read once."""
        if self._file and (self._is_rereadable or not self._text):
            try:
                # Empty for a moment while it is rewritten.
                self._text = self._file.read_text("utf-8-sig", "replace") or self._text or ""
            except OSError as error:
                # The path is not shown: it may be the token itself, in the wrong place.
                raise WakelineError(f"Cannot read the source's token file: {error.strerror}.") from None
        elif not self._text:
            return None
        token = (self._text or "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise WakelineError("The source's token must be the token alone, on one line, without `Bearer`.")
        return token

    def account(self) -> str | None:
        """Accounts can share a URL. This tells them apart, yet stays the same when a JWT is renewed."""
        try:
            claims = jwt.decode(self.current() or "", options={"verify_signature": False})
        except jwt.PyJWTError:
            return None
        return hashlib.sha256(ascii((claims.get("iss"), claims.get("sub"))).encode()).hexdigest()[:16]
