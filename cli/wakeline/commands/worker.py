def worker() -> None:
    """Run a worker: it stores the events from Kafka and derives their lineage."""
    from wakeline.serving import run_process
    from wakeline_worker.process import Worker

    run_process(Worker, "worker_port")
