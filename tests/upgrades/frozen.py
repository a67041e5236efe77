"""A database kept in files: its documents and indexes as BSON, and the answers that it gave."""

import gzip
import json
from pathlib import Path

import bson


class FrozenDatabase:
    def __init__(self, version):
        self.version = version
        self._dump = Path(__file__).with_name(f"format{version}.bson.gz")
        self._answers = Path(__file__).with_name(f"format{version}.answers.json.gz")

    def exists(self):
        return self._dump.exists()

    @property
    def answers(self):
        """Replies by the path that was asked for."""
        return json.loads(gzip.decompress(self._answers.read_bytes()))

    def save_answers(self, answers):
        self._answers.write_bytes(gzip.compress(json.dumps(answers, indent=1).encode(), mtime=0))

    def save(self, database):
        dumps = (
            {
                "name": name,
                "indexes": list(database[name].list_indexes()),
                "rows": list(database[name].find()),
            }
            for name in sorted(database.list_collection_names())
        )
        self._dump.write_bytes(gzip.compress(b"".join(map(bson.encode, dumps)), mtime=0))

    def restore(self, database):
        for dump in bson.decode_all(gzip.decompress(self._dump.read_bytes())):
            database.command("createIndexes", dump["name"], indexes=dump["indexes"])
            if dump["rows"]:
                database[dump["name"]].insert_many(dump["rows"])
