"""What a token with only the scope `browse` is not shown: payloads, and webhooks' addresses.

Masking finds only the credentials that it knows, so these are lists of what may pass.
"""

from typing import Any

from aiohttp import web

from wakeline_api.routing import PRINCIPAL
from wakeline_schemas.subscriptions.masking import MASK
from wakeline_schemas.subscriptions.model import Json

# Whole facets are the payload in pieces. These fields are the ones that answers give too.
_SHOWN_OF_FACETS: dict[str, dict[str, type]] = {
    "documentation": {"description": str},
    "sql": {"query": str},
    "inputStatistics": {"rowCount": int, "size": int, "fileCount": int},
    "outputStatistics": {"rowCount": int, "size": int, "fileCount": int},
}
_WITHHELD_REASON = "The reason names the address, so it needs a token with the scope read."


def only_browses(request: web.Request) -> bool:
    return not request[PRINCIPAL].may("read")


def facets_for(request: web.Request, facets: dict[str, Any]) -> dict[str, Any]:
    if not only_browses(request):
        return facets
    return {
        name: {key: facet[key] for key, kind in shown.items() if type(facet.get(key)) is kind}
        for name, facet in facets.items()
        if (shown := _SHOWN_OF_FACETS.get(name)) and isinstance(facet, dict)
    }


def subscription_for(request: web.Request, subscription: Json) -> Json:
    if not only_browses(request):
        return subscription
    # The description of a change quotes the destinations before and after it.
    kept = {name: value for name, value in subscription.items() if name != "changeDescription"}
    return kept | {"destinations": [each | {"config": {"endpoint": MASK}} for each in kept["destinations"]]}


def delivery_reason_for(request: web.Request, reason: str) -> str:
    return _WITHHELD_REASON if only_browses(request) else reason
