"""Reads the address of a server, as a setting or a flag gives it."""

from yarl import URL


def http_url(text: str) -> URL | None:
    """None unless it is http(s) with a host. A user or password would show in error messages."""
    try:
        url = URL(text)
    except ValueError:
        return None
    return url if url.scheme in ("http", "https") and url.host and not (url.user or url.password) else None
