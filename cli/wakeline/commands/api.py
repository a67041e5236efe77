def api() -> None:
    """Run the HTTP API."""
    from wakeline.serving import run_process
    from wakeline_api.service import Service

    run_process(Service, "port")
