"""Events as large as users really bring, and bodies that are only large."""

import gzip
import json
import random

from tests.support.events import column_lineage_facet, dataset, encode, facet, run_event, schema_facet
from wakeline_schemas.limits import MIB

PIECES_OF_SECRETS = (
    "?pwd=",
    ";pwd={",
    "?pwd={}",
    "://a:",
    "a:",
    "1",
    ":thin:a/",
    "?token",
    "&token={",
    "@",
    "?",
    "://ab:/",
    "://ab@",
    "://ghp_",
    "password ",
    "password '",
    "password=(",
    "password={",
    "password for ",
    "account.key.",
    "identified with ",
    "option('",
    "token\n",
    "token $a",
    "\n pwd: a b",
    "-----BEGIN PRIVATE KEY-----",
)


def spark_plan(size):
    """A `spark.logicalPlan` facet of at least `size` bytes: many small nodes, as Catalyst writes them."""
    generator = random.Random(size)

    def node():
        return {
            "class": "org.apache.spark.sql.catalyst.expressions.AttributeReference",
            "num-children": 0,
            "name": f"column_{generator.randrange(1000, 10_000)}",
            "dataType": "string",
            "nullable": True,
            "metadata": {},
            "exprId": {"id": generator.randrange(10**5, 10**6), "jvmId": f"{generator.getrandbits(64):016x}"},
            "qualifier": [],
        }

    return facet(plan=[node() for _ in range(size // len(json.dumps(node())) + 1)])


def spark_event(size, job="spark_job"):
    plan = {"spark.logicalPlan": spark_plan(size)}
    return run_event(job, inputs=[f"{job}_in"], outputs=[f"{job}_out"], run_facets=plan)


def wide_event(columns):
    names = [f"column_{number}" for number in range(columns)]
    lineage = column_lineage_facet(**{name: [("wide_in", name)] for name in names})
    return run_event(
        "widen",
        inputs=[dataset("wide_in", schema=schema_facet(*names))],
        outputs=[dataset("wide_out", schema=schema_facet(*names), columnLineage=lineage)],
    )


def with_extra(value, job="load_orders"):
    """A valid event, but for the JSON text `value` under an unknown key."""
    return encode(run_event(job))[:-1] + b',"extra":' + value + b"}"


def nested_event(levels):
    return with_extra(b"[" * levels + b"]" * levels)


def array_of(element, count):
    return b"[" + (element + b",") * (count - 1) + element + b"]"


def gzip_bomb(mebibytes):
    return gzip.compress(b" " * 64 * MIB) * (mebibytes // 64)


def repetitive_uri(piece, length):
    return "@= x://" + piece * (length // len(piece))
