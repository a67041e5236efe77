"""The results of a dataset's data tests.

Nothing here warns. A result that cannot be read is left out, and still shows among the run's facets.
"""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import DATASETS, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.limits import MAX_LABEL_CHARS, MAX_LABELS
from wakeline_schemas.masking import mask_text
from wakeline_schemas.problems import Path

ASSERTIONS = "dataQualityAssertions"
# Under this name, the one in `inputFacets` is read along with the dataset's own facets.
INPUT_ASSERTIONS = f"inputFacets/{ASSERTIONS}"


def identity_of(name: str | None, assertion: str | None, column: str | None) -> tuple[str, str, str]:
    return (name, "", "") if name else ("", assertion or "", column or "")


def read(_builder: StructureBuilder, dataset: EventAsset, facet: Json, _path: Path) -> bool:
    items = facet.get("assertions")
    rows = list(dataset.values.get("tests", ()))
    for item in items if type(items) is list else ():
        if type(item) is dict and type(item.get("success")) is bool:
            texts = [_text(item.get(key)) for key in ("name", "assertion", "column", "severity")]
            if texts[0] or texts[1]:
                rows.append([*texts, item["success"]])
    # Failures come first, so that neither a namesake nor the limit hides one.
    rows.sort(key=lambda row: (row[4], [text or "" for text in row[:4]]))
    by_identity: dict[object, object] = {}
    for row in rows:
        by_identity.setdefault(identity_of(*row[:3]), row)
    if by_identity:
        dataset.values["tests"] = list(by_identity.values())[:MAX_LABELS]
    return True


def read_of_input(builder: StructureBuilder, dataset: EventAsset, facet: Json, path: Path) -> bool:
    read(builder, dataset, facet, path)
    return False  # it does not become one of the dataset's facets


def _text(value: object) -> str | None:
    return mask_text(value)[:MAX_LABEL_CHARS] if type(value) is str and value else None


FACETS = [Facet(ASSERTIONS, DATASETS, read), Facet(INPUT_ASSERTIONS, ("inputs",), read_of_input)]
