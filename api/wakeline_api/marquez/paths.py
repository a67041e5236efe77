"""Where the routes live."""

API = "/api/v1"
# `/api/v1/lineage` is left to the native dialect, which answers for every method but GET.
PREFIXES = tuple(
    f"{API}/{each}"
    for each in (
        "namespaces",
        "sources",
        "tags",
        "jobs",
        "column-lineage",
        "runlineage",
        "events/lineage",
        "search",
        "stats",
    )
)

NAME = r"{name:[^\x2f]+}"  # the router's own pattern refuses braces
NAMESPACE = API + r"/namespaces/{namespace:[^\x2f]+}"
DATASET = f"{NAMESPACE}/datasets/{NAME}"
JOB = f"{NAMESPACE}/jobs/{NAME}"
RUN = API + "/jobs/runs/{id}"
