"""The kinds of asset and relation, and the states of a run."""

from typing import Literal

AssetType = Literal["dataset", "job"]
RelationType = Literal["reads", "writes", "feeds", "alias", "parent", "precedes"]

RunState = Literal["UNKNOWN", "RUNNING", "COMPLETE", "ABORT", "FAIL"]
