"""The feed of finished events, for services that poll."""

from aiohttp import web

from wakeline_api.errors import ApiError, invalid
from wakeline_api.native.events import event_records
from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import STORE, Route, json_reply
from wakeline_schemas.problems import Problem
from wakeline_schemas.queries import FeedQuery
from wakeline_schemas.records import EventFeed
from wakeline_store.events.feed import HistoryLostError, MalformedCursorError


@Route("GET", f"{PREFIX}/events/feed", "browse", EventFeed)
async def read_feed(request: web.Request, query: FeedQuery) -> web.Response:
    """Events in the order in which they were finished, late and replayed ones too."""
    store = request.app[STORE]
    generation = await store.generations.active()
    statuses: list[str] = [query.status] if query.status else ["processed", "failed"]
    try:
        page = await store.feed.read(query.after, statuses, query.limit, generation.number)
    except MalformedCursorError:
        raise invalid(
            [Problem("after", "must be `now`, or the `next` of a page with the same `status`")]
        ) from None
    except HistoryLostError:
        raise ApiError(
            410,
            "MongoDB's history no longer reaches back to `after`. Start again without it, and fetch what"
            " was missed from the list of events.",
        ) from None
    return json_reply(EventFeed(events=await event_records(page.events, generation), next=page.next))
