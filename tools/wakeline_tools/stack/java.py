"""Finding Java, and fetching jars with Maven."""

import os
import shutil
import ssl
import subprocess
import warnings
from contextlib import suppress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

from wakeline_schemas.errors import WakelineError
from wakeline_tools.progress import progress_bar
from wakeline_tools.stack.conda import conda_prefix, one_safe_line
from wakeline_tools.stack.processes import version_of

OLDEST_JAVA = 17
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
# Java's customary one. The store holds only public certificates.
_TRUST_STORE_PASSWORD = "changeit"


def java_program() -> Path:
    return _java_on_path() or _downloaded_tools() / "lib" / "jvm" / "bin" / "java"


def fetch_jars(folder: Path) -> None:
    """Copies what `folder/pom.xml` depends on into `folder/libs`, under the user's Maven settings."""
    environment = dict(os.environ)
    maven = shutil.which("mvn") or str(_downloaded_tools() / "bin" / "mvn")
    if _java_on_path() is None:
        environment["JAVA_HOME"] = str(java_program().parent.parent)
        # The user's own options come last, and so win.
        environment["MAVEN_OPTS"] = f"{_trust_system_certificates(folder)} {os.environ.get('MAVEN_OPTS', '')}"
    # -U: Maven would otherwise remember a failed download for a day.
    command = [maven, "-B", "-U", _COPY_DEPENDENCIES, "-DincludeScope=runtime", "-DoutputDirectory=libs"]
    log_file = folder / "maven.log"
    with progress_bar("Fetching jars with Maven"), log_file.open("wb") as log:
        maven_run = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    if maven_run.returncode != 0:
        lines = log_file.read_text(errors="replace").splitlines()
        cause = next((line for line in lines if line.startswith("[ERROR]")), " ".join(lines[:2]))
        raise WakelineError(
            f"Maven cannot download Kafka ({one_safe_line(cause)}). See {log_file}, or use --no-kafka."
        )


def _java_on_path() -> Path | None:
    java = shutil.which("java")
    if java and int(version_of([java, "-version"], r'version "(\d+)') or 0) >= OLDEST_JAVA:
        return Path(java).absolute()
    return None


def _downloaded_tools() -> Path:
    remedy = f"Check the network, put java {OLDEST_JAVA}+ and mvn on PATH, or use --no-kafka."
    return conda_prefix("java-21", ["openjdk=21", "maven=3"], remedy)


def _trust_system_certificates(folder: Path) -> str:
    """Java options for a JVM run in `folder`: a downloaded JDK knows no company's own authority."""
    certificates: list[pkcs12.PKCS12Certificate] = []
    with warnings.catch_warnings(action="ignore"):  # Some old roots break today's rules for serial numbers.
        for der in ssl.create_default_context().get_ca_certs(binary_form=True):
            with suppress(ValueError):
                certificate = x509.load_der_x509_certificate(der)
                certificates.append(pkcs12.PKCS12Certificate(certificate, b"ca-%d" % len(certificates)))
    if not certificates:
        return ""
    encryption = BestAvailableEncryption(_TRUST_STORE_PASSWORD.encode())
    (folder / "trust.p12").write_bytes(pkcs12.serialize_java_truststore(certificates, encryption))
    # A relative path, because mvn splits MAVEN_OPTS at spaces.
    return f"-Djavax.net.ssl.trustStore=trust.p12 -Djavax.net.ssl.trustStorePassword={_TRUST_STORE_PASSWORD}"
