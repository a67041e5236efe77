"""A deployment's whole lineage, as the API shows it."""


def whole_lineage(deployment):
    assets = deployment.all("assets")
    return {
        "assets": [deployment.get(f"assets/{asset['id']}") for asset in assets],
        "current": deployment.all("relations"),
        "all": deployment.all("relations", scope="all"),
        "runs": deployment.all("runs"),
    }


def asset_id(deployment, name, **filters):
    [asset] = deployment.all("assets", name=name, **filters)
    return asset["id"]


def reached(deployment, name, direction, **parameters):
    """The names of the other assets that a walk reaches."""
    graph = deployment.get("graph", asset=asset_id(deployment, name), direction=direction, **parameters)
    return {node["name"] for node in graph["nodes"]} - {name}
