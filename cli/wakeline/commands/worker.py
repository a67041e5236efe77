def worker() -> None:
    """Run a worker: it stores the events from Kafka and derives their lineage."""
    import uvloop

    from wakeline.environment import load_settings
    from wakeline.logs import configure_logs
    from wakeline.serving import serve
    from wakeline_worker.process import Worker

    settings = load_settings()
    configure_logs(settings.log_level)

    async def main() -> None:
        process = Worker(settings)
        await serve(process.app, process.run, settings, settings.worker_port, "WAKELINE_WORKER_PORT")

    uvloop.run(main())
