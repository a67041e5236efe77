"""`wakeline token`."""

import sys
from typing import Annotated, get_args

import typer

from wakeline.commands.times import seconds_of
from wakeline.output import JsonFlag, print_result


def token(
    context: typer.Context,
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
    if context.invoked_subcommand:
        return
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


def revoke(
    revoked: Annotated[str, typer.Argument(metavar="TOKEN", help="The token, or - to read it from stdin.")],
    as_json: JsonFlag = False,
) -> None:
    """Have every API process refuse a token, within 10 seconds."""
    import asyncio

    reply = asyncio.run(_revoke(sys.stdin.read() if revoked == "-" else revoked))
    print_result(as_json, reply, "Revoked. Every API process refuses the token within 10 seconds.")


async def _revoke(revoked: str) -> object:
    from pydantic import SecretStr

    from wakeline.client import NATIVE, open_client
    from wakeline_api.tokens import issue_token
    from wakeline_tools.environment import load_settings

    settings = load_settings()
    if settings.token is None and settings.jwt_secret is not None:  # as in the API's own container
        own = SecretStr(issue_token(settings, ["admin"], 60, "wakeline-cli"))
        settings = settings.model_copy(update={"token": own})
    async with open_client(settings) as client:
        return await client.post(f"{NATIVE}/tokens/revoke", {"token": revoked}, repeatable=True)
