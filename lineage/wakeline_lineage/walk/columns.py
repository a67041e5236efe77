"""Which names of columns stand for one another."""

from collections.abc import Callable, Collection, Iterable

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


class ColumnNames:
    """Names among which many columns are looked up, each without passing over all of them."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = set(names)
        self._by_outermost: dict[str, set[str | None]] = {}
        for name in self.all:
            self._by_outermost.setdefault(_outermost(name), set()).add(name)

    def matching(self, column: str | None, declared: Callable[[], Collection[str]] = tuple) -> list[str]:
        if column is None:
            return sorted(self.all)
        found = matching(column, self._by_outermost.get(_outermost(column), set()), declared)
        return sorted(name for name in found if name is not None)


def _outermost(name: str) -> str:
    return _plain(name).partition(".")[0]


def _plain(name: str) -> str:
    return name.translate(_NO_QUOTES).casefold()


def _overlap(one: str | None, other: str | None) -> bool:
    """A struct overlaps its fields, and the whole dataset overlaps every column."""
    if one is None or other is None:
        return True
    return one == other or one.startswith(f"{other}.") or other.startswith(f"{one}.")
