def api() -> None:
    """Run the HTTP API."""
    import uvloop

    from wakeline.environment import load_settings
    from wakeline.logs import configure_logs
    from wakeline.serving import serve
    from wakeline_api.service import Service

    settings = load_settings()
    configure_logs(settings.log_level)

    async def main() -> None:
        service = Service(settings)
        await serve(service.app, service.run, settings, settings.port, "WAKELINE_PORT")

    uvloop.run(main())
