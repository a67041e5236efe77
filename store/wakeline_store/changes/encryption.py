"""Encrypts with the first key of `WAKELINE_ENCRYPTION_KEY`, and decrypts with any of them."""

from base64 import urlsafe_b64encode
from collections.abc import Sequence
from hashlib import sha256

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from wakeline_schemas.errors import WakelineError


class KeyMissingError(WakelineError):
    """Its text quotes no key and no secret."""


class Cipher:
    def __init__(self, keys: Sequence[str]) -> None:
        # A key is long and random, so one hash is enough to give it the form that Fernet wants.
        self._keys = [Fernet(urlsafe_b64encode(sha256(key.encode()).digest())) for key in keys]

    @property
    def has_key(self) -> bool:
        return bool(self._keys)

    def encrypt(self, plain: bytes) -> bytes:
        return self._keys[0].encrypt(plain)

    def decrypt(self, encrypted: bytes, what: str) -> bytes:
        if not self._keys:
            raise KeyMissingError(f"{what} is encrypted, and WAKELINE_ENCRYPTION_KEY is not set.")
        try:
            return MultiFernet(self._keys).decrypt(encrypted)
        except InvalidToken:
            raise KeyMissingError(
                f"{what} is encrypted with a key that WAKELINE_ENCRYPTION_KEY does not have."
            ) from None

    def is_under_first_key(self, encrypted: bytes) -> bool:
        try:
            self._keys[0].decrypt(encrypted)
        except InvalidToken:
            return False
        return True
