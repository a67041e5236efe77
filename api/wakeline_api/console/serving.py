"""Serves the console's page at `/`, and its other files under `/console/`."""

from pathlib import Path

from aiohttp import web

_STATIC = Path(__file__).parent / "static"
# Not left to the system's table, which can differ: a browser refuses a module of the wrong type.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# With `no-cache` a browser asks whether a file has changed, so an upgrade never mixes old and new modules.
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache"}


def add_console(app: web.Application) -> None:
    files = {
        f"/console/{file.relative_to(_STATIC).as_posix()}": file
        for file in _STATIC.rglob("*")
        if file.is_file()
    }
    files["/"] = _STATIC / "index.html"

    async def get_file(request: web.Request) -> web.StreamResponse:
        if request.path not in files:
            raise web.HTTPNotFound
        return _reply(files[request.path])

    app.router.add_get("/", get_file)
    app.router.add_get("/console/{file:.+}", get_file)


def _reply(file: Path) -> web.FileResponse:
    media_type = _MEDIA_TYPES.get(file.suffix, "text/plain")
    return web.FileResponse(file, headers=_HEADERS | {"Content-Type": f"{media_type}; charset=utf-8"})
