"""The sample's jobs and tables, as OpenLineage facets."""

from wakeline_tools.sample.model import Column, Engine, Job, Json, Source, Table
from wakeline_tools.sample.tables import METASTORE

_SCHEMA_VERSIONS = {
    "ColumnLineageDatasetFacet": "1-2-0",
    "DataQualityAssertionsDatasetFacet": "1-1-0",
    "DataQualityMetricsInputDatasetFacet": "1-0-3",
    "DocumentationDatasetFacet": "1-1-0",
    "DocumentationJobFacet": "1-1-0",
    "ErrorMessageRunFacet": "1-0-1",
    "JobTypeJobFacet": "2-0-4",
    "NominalTimeRunFacet": "1-0-1",
    "OutputStatisticsOutputDatasetFacet": "1-0-2",
    "OwnershipDatasetFacet": "1-0-1",
    "OwnershipJobFacet": "1-0-1",
    "ParentRunFacet": "1-2-0",
    "SQLJobFacet": "1-1-0",
    "SchemaDatasetFacet": "1-2-0",
    "SymlinksDatasetFacet": "1-0-1",
    "TagsDatasetFacet": "1-0-0",
}


def producer_of(engine: Engine) -> str:
    return f"https://platform.fernway.example/openlineage/{engine}"


def facet(engine: Engine, schema: str, **fields: object) -> Json:
    url = f"https://openlineage.io/spec/facets/{_SCHEMA_VERSIONS[schema]}/{schema}.json#/$defs/{schema}"
    return {"_producer": producer_of(engine), "_schemaURL": url, **fields}


def custom_facet(engine: Engine, base: str, **fields: object) -> Json:
    url = f"https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/{base}"
    return {"_producer": producer_of(engine), "_schemaURL": url, **fields}


def job_identity(job: Job) -> Json:
    return {"namespace": f"fernway-{job.engine}", "name": job.name}


def job_json(job: Job, day: int) -> Json:
    engine = job.engine
    facets = {
        "jobType": facet(
            engine,
            "JobTypeJobFacet",
            processingType="STREAMING" if engine == "flink" else "BATCH",
            integration=engine.upper(),
            jobType=job.kind,
        ),
        "documentation": facet(engine, "DocumentationJobFacet", description=job.description),
        "ownership": facet(engine, "OwnershipJobFacet", owners=_owners(job.owner)),
    }
    if job.sql:
        facets["sql"] = facet(engine, "SQLJobFacet", query=job.sql_on(day), dialect="trino")
    return {**job_identity(job), "facets": facets}


def input_json(engine: Engine, table: Table, day: int, *, measured: bool) -> Json:
    dataset = _dataset_json(engine, table, day)
    if measured and engine == "dbt":
        key = table.columns[0].name
        dataset["inputFacets"] = {
            "dataQualityMetrics": facet(
                engine,
                "DataQualityMetricsInputDatasetFacet",
                rowCount=_rows_on(table, day),
                columnMetrics={key: {"nullCount": 0}},
            ),
            "dataQualityAssertions": facet(
                engine,
                "DataQualityAssertionsDatasetFacet",
                assertions=[{"assertion": "not_null", "column": key, "success": True}],
            ),
        }
    return dataset


def output_json(engine: Engine, table: Table, day: int, *, measured: bool) -> Json:
    dataset = _dataset_json(engine, table, day)
    dataset["facets"]["columnLineage"] = facet(
        engine,
        "ColumnLineageDatasetFacet",
        fields={column.name: {"inputFields": _input_fields(column)} for column in table.columns_on(day)},
        dataset=[_input_field(source, {"type": "INDIRECT", "subtype": "JOIN"}) for source in table.joined_on],
    )
    if measured:
        rows = _rows_on(table, day)
        size = rows * len(table.columns_on(day)) * 11
        statistics = facet(engine, "OutputStatisticsOutputDatasetFacet", rowCount=rows, size=size)
        dataset["outputFacets"] = {"outputStatistics": statistics}
    return dataset


def _dataset_json(engine: Engine, table: Table, day: int) -> Json:
    columns = table.columns_on(day)
    tags = [{"key": "layer", "value": table.layer}]
    tags += [{"key": "pii", "value": "true", "field": path} for path in _personal_paths(table.columns)]
    facets = {
        "schema": facet(engine, "SchemaDatasetFacet", fields=[_schema_field(column) for column in columns]),
        "documentation": facet(engine, "DocumentationDatasetFacet", description=table.description),
        "ownership": facet(engine, "OwnershipDatasetFacet", owners=_owners(table.owner)),
        "tags": facet(engine, "TagsDatasetFacet", tags=tags),
    }
    if table.catalog_name:
        link = {"namespace": METASTORE, "name": table.catalog_name, "type": "TABLE"}
        facets["symlinks"] = facet(engine, "SymlinksDatasetFacet", identifiers=[link])
    return {"namespace": table.namespace, "name": table.name, "facets": facets}


def _owners(team: str) -> list[Json]:
    return [{"name": f"team:{team}", "type": "MAINTAINER"}]


def _rows_on(table: Table, day: int) -> int:
    return table.rows + table.rows * day // 83


def _personal_paths(columns: tuple[Column, ...]) -> list[str]:
    nested = [f"{column.name}.{path}" for column in columns for path in _personal_paths(column.fields)]
    return [column.name for column in columns if column.personal] + nested


def _schema_field(column: Column) -> Json:
    field: Json = {"name": column.name, "type": column.type}
    if column.description:
        field["description"] = column.description
    if column.fields:
        field["fields"] = [_schema_field(nested) for nested in column.fields]
    return field


def _input_fields(column: Column) -> list[Json]:
    transformation: Json = {"type": "DIRECT", "subtype": "IDENTITY"}
    if column.expression:
        transformation |= {
            "subtype": "AGGREGATION" if column.aggregated else "TRANSFORMATION",
            "description": column.expression,
            "masking": column.expression.startswith("sha2("),
        }
    return [_input_field(source, transformation) for source in column.sources]


def _input_field(source: Source, transformation: Json) -> Json:
    return {
        "namespace": source.table.namespace,
        "name": source.table.name,
        "field": source.path,
        "transformations": [transformation],
    }
