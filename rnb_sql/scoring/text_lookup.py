"""Find a text among a category's values, in the quickest way that the dialect has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, commas, is_among, listed, pick

FEW_TESTS = 3  # which are quicker than any look-up
Branch = tuple[list[Sql], Sql]  # some values, and their result


@dataclass(frozen=True)
class TextLookup:
    """The texts that stand for each level of a column."""

    dialect: Dialect
    column: str  # for messages
    groups: Sequence[Sequence[str]]

    def match(self, value: Sql, results: list[Sql], is_long: bool) -> Sql:
        """The result for a value that is `exact_text`. The last two are for missing and unseen.

        `is_long` says that the values are very many, and that the results are bin indexes.
        """
        dialect = self.dialect
        *by_group, missing, unseen = results
        if len(set(results)) == 1:
            return unseen
        self._check_size()
        is_missing = f"{value} IS NULL"
        if not dialect.empty_text_is_null:
            is_missing += f" OR {value} = {dialect.exact_literal('')}"
        # A value whose result is that of an unseen one need not be listed.
        branches = [branch for branch in zip(self._keys, by_group) if branch[1] != unseen]
        if is_long and dialect.has_text_index:
            looked_up = self._by_index(value, by_group)
        elif dialect.has_text_map and sum(len(keys) for keys, _ in branches) >= FEW_TESTS:
            looked_up = self._by_map(value, branches)
        elif dialect.has_text_hash and len({result for _, result in branches}) > FEW_TESTS:
            looked_up = self._by_hash(value, by_group)
        else:
            return case([*self._tests(value, branches), (is_missing, missing)], unseen)
        return fill("COALESCE({}, {})", looked_up, case([(is_missing, missing)], unseen))

    @cached_property
    def _keys(self) -> list[list[Sql]]:
        return [[self.dialect.exact_literal(text) for text in group] for group in self.groups]

    def _check_size(self) -> None:
        limit = self.dialect.max_text_constants
        if limit and sum(map(self.dialect.text_constants, chain(*self.groups))) > limit:
            raise RnbError(
                f"The values of {self.column!r} take over {limit:,} constants, which is more than "
                f"{self.dialect.name} allows in an expression. Group them into fewer values, or "
                f"leave the column out with {option('exclude')}."
            )

    def _by_index(self, value: Sql, by_group: list[Sql]) -> Sql:
        results = {text: result for group, result in zip(self.groups, by_group) for text in group}
        return self.dialect.text_index(value, results)

    def _by_map(self, value: Sql, branches: list[Branch]) -> Sql:
        keys = [key for group, _ in branches for key in group]
        items = [result for group, result in branches for _ in group]
        return self.dialect.text_map(value, listed(self.dialect, items, keys))

    def _by_hash(self, value: Sql, by_group: list[Sql]) -> Sql:
        dialect = self.dialect
        texts = commas(dialect, chain(*self.groups))
        indexes = commas(dialect, (index for index, group in enumerate(self.groups) for _ in group))
        return pick(dialect, dialect.text_hash(value, texts, indexes), by_group)

    def _tests(self, value: Sql, branches: list[Branch]) -> list[tuple[str, Sql]]:
        """One test for each different result."""
        by_result: dict[Sql, list[Sql]] = {}
        for keys, result in branches:
            by_result.setdefault(result, []).extend(keys)
        return [(is_among(self.dialect, value, keys), result) for result, keys in by_result.items()]
