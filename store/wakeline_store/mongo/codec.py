"""Values to BSON and back. Its strings cannot hold a lone surrogate, so such text is stored as bytes."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Generic, TypeVar

import bson
import msgspec
from bson.raw_bson import RawBSONDocument
from msgspec import inspect
from pydantic.alias_generators import to_camel

from wakeline_store.mongo.compression import compress, decompress
from wakeline_store.mongo.connection import Document

Value = TypeVar("Value")
State = TypeVar("State", bound=msgspec.Struct)

_AS_THEY_ARE = frozenset({bytes, int, bool, float, type(None)})
_encode, _decode = msgspec.msgpack.Encoder(order="deterministic").encode, msgspec.msgpack.Decoder().decode
_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def stored(value: Any) -> Any:
    """A document, a query or a part of one. A struct becomes the list of its fields."""
    if type(value) is str:
        try:
            return value if value.isascii() else value.encode() and value
        except UnicodeEncodeError:
            return value.encode(errors="surrogatepass")
    if isinstance(value, dict):
        return {key: item if type(item) in _AS_THEY_ARE else stored(item) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    elif isinstance(value, set):
        value = sorted(value)
    elif not isinstance(value, list | tuple):
        return value
    return [item if type(item) in _AS_THEY_ARE else stored(item) for item in value]


def stored_quickly(fields: Document) -> Document:
    """What `stored` gives, several times as fast. Every struct in it must be `array_like`."""
    try:
        document: Document = _decode(_encode(fields))
    except UnicodeEncodeError:
        document = stored(fields)
    return document


def encoded(document: Document) -> RawBSONDocument:
    """For a write that waits its turn, so that MongoDB need not then wait for the encoding."""
    return RawBSONDocument(bson.encode(document))


def loaded(value: Any, kind: type[Value]) -> Value:
    try:
        return msgspec.convert(value, kind, builtin_types=(bytes,))
    except msgspec.ValidationError:
        return msgspec.convert(_with_text(value, _type_info(kind)), kind, builtin_types=(bytes,))


def _with_text(value: Any, kind: inspect.Type | None) -> Any:
    match kind, value:
        case inspect.StrType(), bytes():
            return value.decode(errors="surrogatepass")
        case inspect.UnionType(types=[first, *_]), _:  # ours are all optionals
            return _with_text(value, first)
        case inspect.ListType(item_type=item), list():
            return [_with_text(each, item) for each in value]
        case inspect.TupleType(item_types=items), list() | tuple():
            return list(map(_with_text, value, items))
        case inspect.StructType(fields=fields) | inspect.NamedTupleType(fields=fields), list():
            return list(map(_with_text, value, (field.type for field in fields)))
        case inspect.StructType(fields=fields), dict():
            types = {field.encode_name: field.type for field in fields}
            return {name: _with_text(item, types.get(name)) for name, item in value.items()}
        case inspect.DictType(key_type=key, value_type=of_item), dict():
            return {_with_text(name, key): _with_text(item, of_item) for name, item in value.items()}
    return value


class Codec(Generic[State]):
    """Stores each field of a struct under its name in camel case, or as `renamed` says."""

    def __init__(self, kind: type[State], **renamed: str) -> None:
        self._kind = kind
        self._fields = [
            (
                f.name,
                renamed.get(f.name) or to_camel(f.name),
                f.default_factory() if callable(f.default_factory) else f.default,
            )
            for f in msgspec.structs.fields(kind)
        ]

    def document(self, state: State, special: Mapping[str, Any]) -> Document:
        """Leaves out a field at its default, and a `special` one that is None."""
        values = zip(self._fields, msgspec.structs.astuple(state), strict=True)
        fields = {
            name: value for (_, name, default), value in values if value is not None and value != default
        }
        for name, value in special.items():
            if value is None:
                fields.pop(name, None)
            else:
                fields[name] = value
        return stored_quickly(fields)

    def state(self, document: Document, **special: Any) -> State:
        plain = {field: document[name] for field, name, _ in self._fields if name in document}
        return loaded(plain | special, self._kind)


def packed(value: Any) -> bytes:
    """As one compressed value, for what no query looks into."""
    try:
        return compress(msgspec.msgpack.encode(value))
    except UnicodeEncodeError:
        return compress(msgspec.msgpack.encode(stored(value)))


def unpacked(body: bytes, kind: type[Value]) -> Value:
    return loaded(msgspec.msgpack.decode(decompress(body)), kind)
