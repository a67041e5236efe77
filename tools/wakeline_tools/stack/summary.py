"""What `wakeline up` tells the user at the end."""

import shlex
from pathlib import Path

from wakeline_api.tokens import issue_token
from wakeline_schemas.settings import Settings

_LINK_SECONDS = 12 * 3600


def summary(settings: Settings, env_file: Path, *, has_api: bool, detached: bool) -> str:
    source = f". {shlex.quote(str(env_file))}"
    kafka = f"{settings.kafka_bootstrap} ({', '.join(settings.kafka_topics)})"
    rows = {
        "Console": _console_link(settings) if has_api else None,
        "API": settings.url if has_api else None,
        "Kafka": kafka if settings.kafka_bootstrap else None,
        "MongoDB": settings.required_mongo_url(),
        "Settings": source,
        "Stop": f"wakeline down --dir {shlex.quote(str(env_file.parent))}" if detached else "Ctrl-C",
    }
    lines = ["The stack is up.", *(f"  {label:<9}{value}" for label, value in rows.items() if value)]
    if has_api:
        # The shell reads the token from the file, so that it stays out of scrollback and CI logs.
        token = f'$({source}; echo "$WAKELINE_TOKEN")'
        events = f"{settings.url}/api/v1/openlineage/events?limit=3"
        lines += ["", "Try:", f"curl -H \"Authorization: Bearer {token}\" '{events}'"]
    return "\n".join(lines)


def _console_link(settings: Settings) -> str:
    """A printed token stays in scrollback, so the link gets a short-lived one of its own."""
    if settings.jwt_secret is None:
        return f"{settings.url}/"
    return f"{settings.url}/#token={issue_token(settings, ['admin'], _LINK_SECONDS, 'console')}"
