"""The least that any durable ingest over HTTP does: parse, hash, compress, insert, reply."""

import uvloop
from aiohttp import web

from bench.floor import row_of
from wakeline_schemas.settings import Settings
from wakeline_store.mongo.connection import connect
from wakeline_tools.stack.ports import LOOPBACK


async def _application(settings: Settings) -> web.Application:
    events = connect(settings.required_mongo_url())[settings.mongo_db]["events"]
    await events.database.create_collection("events")  # before the clock runs, as wakeline does

    async def post(request: web.Request) -> web.Response:
        row = row_of(await request.read())
        await events.insert_one(row)
        return web.json_response({"id": row["_id"].hex()})

    application = web.Application()
    application.router.add_post("/api/v1/lineage", post)
    return application


if __name__ == "__main__":
    settings = Settings()
    loop = uvloop.new_event_loop()
    web.run_app(_application(settings), host=LOOPBACK, port=settings.port, access_log=None, loop=loop)
