"""Which names of columns stand for one another."""

from collections.abc import Callable, Collection

_NO_QUOTES = str.maketrans("", "", "\"`'[]")


def matching(
    column: str | None, names: set[str | None], declared: Callable[[], Collection[str]] = tuple
) -> set[str | None]:
    """Those of `names` that overlap the column. If none does exactly, then in any case and quotes.

    Two names that are both `declared` in the dataset's schema are two columns.
    """
    exact = {name for name in names if _overlap(column, name)}
    if column is None or exact - {None}:
        return exact
    plain = _plain(column)
    loose = {name for name in names if name is not None and _overlap(plain, _plain(name))}
    if loose and column in (schema := declared()):
        loose.difference_update(schema)
    return exact | loose


def same_name(one: str, other: str) -> bool:
    """In any case and quotes."""
    return _plain(one) == _plain(other)


def _plain(name: str) -> str:
    return name.translate(_NO_QUOTES).casefold()


def _overlap(one: str | None, other: str | None) -> bool:
    """A struct overlaps its fields, and the whole dataset overlaps every column."""
    if one is None or other is None:
        return True
    return one == other or one.startswith(f"{other}.") or other.startswith(f"{one}.")
