"""`wakeline token`."""

from typing import Annotated, get_args

import typer

from wakeline.commands.times import seconds_of
from wakeline.output import JsonFlag, print_result


def token(
    scope: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SCOPES", help="browse, read, write or admin; several with commas.  [default: read]"
        ),
    ] = None,
    ttl: Annotated[str, typer.Option(metavar="DURATION", help="Its life, such as 90s, 15m or 12h.")] = "30d",
    subject: Annotated[str, typer.Option(metavar="NAME", help="Who it is for.")] = "wakeline-cli",
    namespaces: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERNS", help="Write and retire only there, as in 'team-a*'; several with commas."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a bearer token, signed with WAKELINE_JWT_SECRET."""
    from wakeline_api.tokens import issue_token
    from wakeline_schemas.settings import Scope
    from wakeline_tools.environment import load_settings

    names = {name.strip() for name in ",".join(scope or ["read"]).split(",")}
    scopes = [known for known in get_args(Scope) if known in names]
    if len(scopes) < len(names):
        raise typer.BadParameter(
            "use browse, read, write or admin, with commas between.", param_hint="--scope"
        )
    patterns = [pattern.strip() for pattern in ",".join(namespaces).split(",")] if namespaces else None
    if patterns and not all(patterns):
        raise typer.BadParameter(
            "a pattern is empty. Give some, such as 'team-a*'.", param_hint="--namespaces"
        )
    if patterns and not {"write", "admin"} & names:
        raise typer.BadParameter("it confines only writing, so add --scope write.", param_hint="--namespaces")
    ttl_seconds = seconds_of("--ttl", ttl)
    issued = issue_token(load_settings(), scopes, ttl_seconds, subject, patterns)
    details = {"token": issued, "scopes": scopes, "subject": subject, "ttlSeconds": ttl_seconds}
    print_result(as_json, details | ({"namespaces": patterns} if patterns else {}), issued)
