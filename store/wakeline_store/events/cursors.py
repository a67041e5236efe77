"""Keyset positions in the event list, as opaque tokens that are bound to one query."""

import base64

from wakeline_schemas.ids import content_key
from wakeline_schemas.times import EventOrder

_ORDER_BYTES = 24


def make_cursor(position: EventOrder, query: object) -> str:
    """`query` is any value whose `repr` tells the filters and the order."""
    return base64.urlsafe_b64encode(position + content_key(position + ascii(query).encode())[:9]).decode()


def read_cursor(cursor: str, query: object) -> EventOrder | None:
    try:
        position = base64.urlsafe_b64decode(cursor)[:_ORDER_BYTES]
    except ValueError:
        return None
    return position if len(position) == _ORDER_BYTES and make_cursor(position, query) == cursor else None
