"""Who did which admin action?"""

from aiohttp import web

from wakeline_api.native.paths import PREFIX
from wakeline_api.native.rendering import page_of
from wakeline_api.routing import STORE, Route, json_reply
from wakeline_schemas.audit import AuditPage, AuditQuery


@Route("GET", f"{PREFIX}/audit", "admin", AuditPage)
async def list_audit_entries(request: web.Request, query: AuditQuery) -> web.Response:
    """Admin actions that change something, newest first."""
    total, entries = await request.app[STORE].audit.page(query)
    return json_reply(AuditPage(**page_of(query, total), entries=entries))
