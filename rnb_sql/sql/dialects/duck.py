"""DuckDB, which also runs every query over a file or a frame."""

import hashlib
from collections.abc import Mapping, Sequence

from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import commas

_TYPE_SYNONYMS = {"INTEGER": "INT", "HUGEINT": "INT128", "TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ"}
_KEYS_PER_BUCKET = 6
_HASH_DIGITS = 6  # hexadecimal ones
_SHORT_EXPRESSION = 200  # characters, up to which one is worth repeating


class DuckDB(Dialect):
    name = "duckdb"
    sqlglot_name = "duckdb"

    is_truth_takes_numbers = True  # and words such as 'yes'
    guards_in_lookups = True
    exact_digits = 15
    has_arrays = True
    has_text_map = True
    has_text_numbers = True
    has_text_index = True
    trims_slowly = True
    has_comments = True
    streams_windows = True
    long_form = "union"
    renames_to_bare_name = True

    view_definition_query = "duckdb_view_definition"
    view_comment_query = "duckdb_view_comment"
    deletion_effects_query = "duckdb_deletion_effects"

    reasons_form = "sorted keys"  # structs take three times as long
    ranks_first_alone = True  # which takes a sixth of the time

    name_bytes = 10_000
    flat_cuts = 2  # each branch of a CASE is a pass over the rows that are left
    max_grouping_sets = 24  # each takes about 4 MB of the memory limit on every thread

    def plain_type(self, type_name: str) -> str | None:
        """Importing sqlglot would add a quarter to a small command's time."""
        if type_name.startswith("ENUM(") and type_name.endswith(")"):  # a frame's categories
            return "ENUM"
        return _TYPE_SYNONYMS.get(type_name, type_name)

    def to_text(self, value: object) -> Sql:
        """A cast alone would keep a column's collation."""
        return fill('(CAST({} AS VARCHAR) COLLATE "binary")', value)

    def count_where(self, condition: object) -> Sql:
        """This takes a fraction of the time of a CASE."""
        return fill("count_if({})", condition)

    def is_zoned(self, value: object) -> Sql:
        return fill("typeof({}) = 'TIMESTAMP WITH TIME ZONE'", value)

    def utc_date(self, value: object) -> Sql:
        return self.to_date(f"CAST({value} AS TIMESTAMPTZ)")

    def to_date(self, value: object) -> Sql:
        """The time since 1970 does not depend on the session's zone, but infinity has none."""
        utc = fill("make_timestamp(epoch_us({}))", value)
        return fill("CASE WHEN isfinite({0}) THEN {1} ELSE CAST({0} AS TIMESTAMP) END", value, utc)

    def epoch_seconds(self, value: object) -> Sql:
        """A double would round a late date's last microsecond up."""
        return fill("epoch(date_trunc('second', {}))", value)

    def try_double(self, text: object) -> Sql:
        """The cast alone would accept 1_0 and +-1."""
        return fill(
            "CASE WHEN NOT regexp_matches({0}, '_|[+]-') THEN TRY_CAST({0} AS DOUBLE) END", text
        )

    def finite(self, number: object) -> Sql:
        return fill("CASE WHEN isfinite({0}) THEN {0} END", number)

    def is_not_finite(self, number: object) -> Sql:
        return fill("{0} IS NULL OR NOT isfinite({0})", number)

    def row_hash(self, values: Sequence[str]) -> Sql:
        """Its hash is unsigned, so one bit is dropped."""
        return fill("CAST(hash({}) >> 1 AS BIGINT)", ", ".join(values))

    def trimmed(self, text: object) -> Sql:
        """Without its second argument, DuckDB would trim no-break and other spaces too."""
        return fill("trim({}, ' ')", text)

    def matches(self, text: object, pattern: object) -> Sql:
        return fill("regexp_matches({}, {})", text, pattern)

    def without_matches(self, text: object, pattern: object) -> Sql:
        """Without the g, only the first match would go."""
        return fill("regexp_replace({}, {}, '', 'g')", text, pattern)

    def array_item(self, lists: Sequence[str], index: object) -> Sql:
        return fill("[{}][{} + 1]", ", ".join(lists), index)

    def text_map(self, text: object, entries: object) -> Sql:
        return fill("map_from_entries([{}])[{}]", entries, text)

    def text_number(self, text: object, groups: Sequence[Sequence[str]]) -> Sql:
        """Unlike COALESCE and CASE, functions run once for each entry of a column's dictionary.

        So concat stands in to make '' of NULL, and least, which skips NULL, to give a default.
        """
        groups = [*groups, [""]]
        if all(len(group) == 1 for group in groups):
            keys = commas(self, (key for (key,) in groups))
            found = fill("list_position([{}], concat({}))", keys, text)
        else:
            entries = (
                fill("({}, {})", self.literal(key), number)
                for number, group in enumerate(groups, 1)
                for key in group
            )
            found = self.text_map(f"concat({text})", commas(self, entries))
        return fill("least({}, {})", found, len(groups) + 1)

    def text_index(self, text: object, integers: Mapping[str, Sql]) -> Sql:
        """A hash table of constant lists. MD5 is the one hash that no version can change.

        A map is searched from its start. A cast to an enum spells out the whole type for each
        text that it lacks, and a long IN list becomes a join, which may reorder the rows.
        """
        buckets: list[list[str]] = [[] for _ in range(len(integers) // _KEYS_PER_BUCKET + 1)]
        for key in integers:
            digest = hashlib.md5(key.encode(), usedforsecurity=False).hexdigest()
            buckets[int(digest[:_HASH_DIGITS], 16) % len(buckets)].append(key)
        keys = [fill("[{}]", commas(self, bucket)) for bucket in buckets]
        items = [fill("[{}]", ", ".join(integers[key] for key in bucket)) for bucket in buckets]
        hashed = f"CAST('0x' || left(md5({text}), {_HASH_DIGITS}) AS INTEGER)"
        lines = [
            "-- The values are listed in buckets, by their hash. First come their levels.",
            f"list_transform([{hashed} % {len(buckets)} + 1], lambda rnb_bucket:",
            f"[{commas(self, items)}][rnb_bucket]",
            f"[list_position([{commas(self, keys)}][rnb_bucket], {text})])[1]",
        ]
        return Sql("".join(f"\n        {line}" for line in lines))

    def array(self, items: object) -> Sql:
        return fill("[{}]", items)

    def largest_items(self, array: object, count: int) -> Sql:
        """This takes a quarter of the time of a sort."""
        return fill("list_aggregate({}, 'max', {})", array, count)


class DuckDBOverFrames(DuckDB):
    """For a frame, whose text has no dictionary, so that a function runs for every row."""

    trims_slowly = False  # since only padded text is trimmed

    def trimmed(self, text: object) -> Sql:
        """The test for padding takes a fifth of the time of trim."""
        if len(str(text)) > _SHORT_EXPRESSION:
            return super().trimmed(text)
        is_padded = fill("prefix({0}, ' ') OR suffix({0}, ' ')", text)
        return fill("CASE WHEN {} THEN {} ELSE {} END", is_padded, super().trimmed(text), text)
