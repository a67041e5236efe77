"""A certificate authority of a test's own."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from wakeline_tools.stack.ports import LOOPBACK


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path
    both: Path


class Authority:
    def __init__(self, directory, name):
        self._directory, self._name = directory, name
        self._key = ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        self.certificate = directory / f"{name}.pem"
        self.certificate.write_bytes(self._sign(name, self._key, x509.BasicConstraints(True, None), usage))

    def issue(self, name, password=None):
        """Good for a client of that name, and for a server on loopback."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(
            name, key, x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))])
        )
        encryption = (
            serialization.BestAvailableEncryption(password.encode())
            if password
            else serialization.NoEncryption()
        )
        key_text = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
        )
        files = {"crt": certificate, "key": key_text, "pem": key_text + certificate}
        paths = [self._directory / f"{self._name}-{name}.{suffix}" for suffix in files]
        for path, content in zip(paths, files.values(), strict=True):
            path.write_bytes(content)
        return Identity(*paths)

    def _sign(self, name, key, *extensions):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            _named(self._name),
            _named(name),
            key.public_key(),
            x509.random_serial_number(),
            now - day,
            now + day,
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _named(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
