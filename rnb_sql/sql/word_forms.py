"""How each engine splits a text into words, and adds up their scores within one row.

No form uses the engine's own idea of a letter or of case, since no two engines share one. The
tests run each form on its engine, and a dialect without a form is refused.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.words import LETTERS, LIST_SEPARATOR, SIGNS, WORD_PATTERN, character_set
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, commas, first_passing, is_among

_NOT_OF_WORDS = "[^ " + character_set((*LETTERS, *SIGNS))[1:] + "+"  # spaces apart
_MILLION = 1_000_000  # over twice the largest sum of scores
_MARGIN = "\n      "


@dataclass(frozen=True)
class WordForm(ABC):
    """One column's words in one dialect. Each `text` is SQL for text that is not NULL."""

    dialect: Dialect
    separator: str  # between codes, or "" for prose
    capitals: Mapping[str, str]  # each with its small letter
    scores: Mapping[str, int]

    @abstractmethod
    def range_index(self, text: Sql, cuts: Sequence[int]) -> Sql:
        """How many of the cuts are reached by the sum of the distinct words' scores."""

    @abstractmethod
    def known(self, text: Sql) -> Sql:
        """The distinct words that have a score, in order of code point, with ', ' between them."""

    def joined(self, items: Sql) -> Sql:
        """A list as text, with the separator between its items."""
        return fill("ARRAY_TO_STRING({}, {})", items, self._between_items)

    @property
    def _between_items(self) -> Sql:
        if self.separator == LIST_SEPARATOR:
            return self.dialect.character(ord(LIST_SEPARATOR))
        return self.dialect.literal(self.separator or " ")

    @property
    def _pattern(self) -> Sql:
        return self.dialect.literal(WORD_PATTERN)

    def _small(self, text: Sql, function: str = "TRANSLATE") -> Sql:
        """The text in small letters."""
        letters = map(self.dialect.literal, map("".join, (self.capitals, self.capitals.values())))
        return fill("{}({}, {}, {})", function, text, *letters)

    def _score(self, word: Sql) -> Sql:
        """A branch for each score, with the commonest scores first."""
        by_score: dict[int, list[Sql]] = {}
        for known, score in self.scores.items():
            by_score.setdefault(score, []).append(self.dialect.literal(known))
        groups = sorted(by_score.items(), key=lambda group: -len(group[1]))
        branches = [(is_among(self.dialect, word, words), Sql(score)) for score, words in groups]
        return case(branches, Sql("0"), depth=1)

    def _reached(self, total: str, cuts: Sequence[int]) -> Sql:
        tests = [f"{total} < {cut}" for cut in cuts]
        return first_passing(self.dialect, tests, list(map(Sql, range(len(cuts) + 1))), depth=1)

    def _is_known(self, word: Sql) -> Sql:
        return is_among(self.dialect, word, list(map(self.dialect.exact_literal, self.scores)))

    @property
    def _keys_and_scores(self) -> tuple[Sql, Sql]:
        return commas(self.dialect, self.scores), commas(self.dialect, self.scores.values())


class DuckDBWords(WordForm):
    """Words are looked up in a hash table of constant lists, by first letter and length.

    A map or an IN list is searched from its start, and a cast to an enum takes hundreds of times
    as long for a word that it lacks.
    """

    _BUCKET = "(unicode(word) + 32 * strlen(word)) & 255"
    _SHORT = 60  # words

    def words(self, text: Sql) -> Sql:
        """A list of the words, in which one may come twice, and which may hold empty text."""
        if self.separator:
            codes = fill("string_split({}, {})", text, self._between_items)
            return fill("list_transform({}, lambda code: trim(code, ' '))", codes)
        # Spacing and splitting is quicker than regexp_extract_all, and ASCII has a short cut.
        in_ascii = fill("regexp_replace(lower({}), '[^ $0-9a-z][^$0-9a-z]*', ' ', 'g')", text)
        spaced = self._small(text)
        for pattern, replacement in ((_NOT_OF_WORDS, " "), (character_set(SIGNS), r" \0 ")):
            constants = map(self.dialect.literal, (pattern, replacement))
            spaced = fill("regexp_replace({},{}{}, {}, 'g')", spaced, _MARGIN, *constants)
        is_ascii = f"strlen({text}) = length({text})"
        either = case([(is_ascii, fill("replace({}, '$', ' $ ')", in_ascii))], spaced, depth=1)
        return fill("string_split({}, ' ')", either)

    def range_index(self, text: Sql, cuts: Sequence[int]) -> Sql:
        dialect, buckets = self.dialect, self._buckets
        starts = commas(dialect, accumulate(map(len, buckets[:-1]), initial=0))
        scores = commas(dialect, (self.scores[word] for bucket in buckets for word in bucket))
        start = dialect.array_item([starts], f"({self._BUCKET})")
        lines = [
            "list_transform([COALESCE(list_sum(list_transform(list_transform([list_transform(",
            f"{self.words(text)},",
            "-- The place of a word among those that have a score, which are listed in buckets",
            f"lambda word: {start}",
            f"+ {self._place_in_bucket})],",
            "-- Each place once. In a short text, a search is quicker than list_distinct.",
            f"lambda places: CASE WHEN len(places) > {self._SHORT} THEN list_distinct(places)",
            "ELSE list_filter(places, lambda place, nth: list_position(places, place) = nth)",
            "END)[1],",
            "-- The score of the word at each place",
            f"lambda place: [{scores}][place])), 0)],",
            "-- The range that the sum is in",
            f"lambda total: {self._reached('total', cuts)})[1]",
        ]
        return Sql(_MARGIN.join(lines))

    def known(self, text: Sql) -> Sql:
        is_known = fill("{} IS NOT NULL", self._place_in_bucket)
        known = fill("list_filter({},{}lambda word: {})", self.words(text), _MARGIN, is_known)
        return fill("array_to_string(list_sort(list_distinct({})), ', ')", known)

    @property
    def _buckets(self) -> list[list[str]]:
        buckets: list[list[str]] = [[] for _ in range(256)]
        for word in self.scores:
            buckets[(ord(word[0]) + 32 * len(word.encode())) & 255].append(word)
        return buckets

    @property
    def _place_in_bucket(self) -> Sql:
        lists = (fill("[{}]", commas(self.dialect, bucket)) for bucket in self._buckets)
        bucket = self.dialect.array_item([commas(self.dialect, lists)], f"({self._BUCKET})")
        return fill("list_position({}, word)", bucket)


class ClickHouseWords(WordForm):
    def _words(self, text: Sql) -> Sql:
        text = fill("ifNull({}, '')", text)  # an array cannot be Nullable
        if self.separator:
            codes = fill("splitByString({}, {})", self._between_items, text)
            return fill("arrayDistinct(arrayMap(rnb_code -> trimBoth(rnb_code), {}))", codes)
        small = self._small(text, "translateUTF8")
        return fill("arrayDistinct(extractAll({},{}{}))", small, _MARGIN, self._pattern)

    @property
    def _between_items(self) -> Sql:
        return self.dialect.literal(self.separator or " ")

    def joined(self, items: Sql) -> Sql:
        return fill("arrayStringConcat({}, {})", items, self._between_items)

    def range_index(self, text: Sql, cuts: Sequence[int]) -> Sql:
        keys, scores = self._keys_and_scores
        score = fill("transform(rnb_word, [{}],{}[{}], 0)", keys, _MARGIN, scores)
        total = fill("arraySum(rnb_word -> {},{}{})", score, _MARGIN, self._words(text))
        return fill(
            "arrayMap(rnb_total -> {},{}[{}])[1]", self._reached("rnb_total", cuts), _MARGIN, total
        )

    def known(self, text: Sql) -> Sql:
        is_known = self._is_known(Sql("rnb_word"))
        known = fill("arrayFilter(rnb_word -> {}, {})", is_known, self._words(text))
        return fill("arrayStringConcat(arraySort({}), ', ')", known)


class TrinoWords(WordForm):
    _fold = "REDUCE"

    def _codes(self, text: Sql) -> Sql:
        return fill("SPLIT({}, {})", text, self._between_items)

    def _words(self, text: Sql) -> Sql:
        if self.separator:
            trimmed = self.dialect.trimmed("code")
            return fill("ARRAY_DISTINCT(TRANSFORM({}, code -> {}))", self._codes(text), trimmed)
        found = fill("REGEXP_EXTRACT_ALL({},{}{}, 0)", self._small(text), _MARGIN, self._pattern)
        return fill("ARRAY_DISTINCT({})", found)

    def joined(self, items: Sql) -> Sql:
        return fill("ARRAY_JOIN({}, {})", items, self._between_items)

    def range_index(self, text: Sql, cuts: Sequence[int]) -> Sql:
        adding = fill("(total, word) -> total + {}", self._score(Sql("word")))
        parts = [self._words(text), "0", adding, f"total -> {self._reached('total', cuts)}"]
        return fill("{}({})", self._fold, f",{_MARGIN}".join(parts))

    def known(self, text: Sql) -> Sql:
        known = fill("FILTER({}, word -> {})", self._words(text), self._is_known(Sql("word")))
        return fill("ARRAY_JOIN(ARRAY_SORT({}), ', ')", known)


class SparkWords(TrinoWords):
    _fold = "AGGREGATE"

    def _codes(self, text: Sql) -> Sql:
        """It splits at a regular expression."""
        return fill("SPLIT({}, '[' || {} || ']')", text, self._between_items)


class _WordsAsRows(WordForm):
    """For engines without lambdas, where a subquery reads the row's words as a table."""

    @abstractmethod
    def _words(self, text: Sql) -> Sql:
        """What follows FROM, for a table `w` with each `word` once."""

    def range_index(self, text: Sql, cuts: Sequence[int]) -> Sql:
        summed = fill("SELECT COALESCE(SUM({}), 0) AS total", self._score(Sql("w.word")))
        totals = fill("({}{}FROM {}) AS summed", summed, _MARGIN, self._words(text))
        return fill("(SELECT {}{}FROM {})", self._reached("summed.total", cuts), _MARGIN, totals)

    def known(self, text: Sql) -> Sql:
        return fill(
            "(SELECT STRING_AGG(w.word, ', ' ORDER BY w.word) FROM {}{}WHERE {})",
            self._words(text),
            _MARGIN,
            self._is_known(Sql("w.word")),
        )


class PostgresWords(_WordsAsRows):
    def _words(self, text: Sql) -> Sql:
        if self.separator:
            codes = fill("UNNEST(STRING_TO_ARRAY({}, {}))", text, self._between_items)
            return fill("(SELECT DISTINCT TRIM(code) AS word FROM {} AS code) AS w", codes)
        found = fill("REGEXP_MATCHES({},{}{}, 'g')", self._small(text), _MARGIN, self._pattern)
        return fill("(SELECT DISTINCT found[1] AS word FROM {} AS found) AS w", found)

    def _score(self, word: Sql) -> Sql:
        return self.dialect.text_hash(word, *self._keys_and_scores)


class BigQueryWords(_WordsAsRows):
    def _words(self, text: Sql) -> Sql:
        if self.separator:
            codes = fill("UNNEST(SPLIT({}, {}))", text, self._between_items)
            return fill("(SELECT DISTINCT TRIM(code, ' ') AS word FROM {} AS code) AS w", codes)
        found = fill("REGEXP_EXTRACT_ALL({},{}{})", self._small(text), _MARGIN, self._pattern)
        return fill("(SELECT DISTINCT word FROM UNNEST({}) AS word) AS w", found)


class _WordsByJson(WordForm):
    """For engines without lists, where the words are made into a JSON array."""

    def joined(self, items: Sql) -> Sql:
        raise RnbError(
            f"{self.dialect.name} has no lists, so {items.removeprefix('t.')} cannot be read as "
            "one. Give its items as text, with a separator between them."
        )

    def _array(self, text: Sql) -> Sql:
        """The JSON array of the text's pieces. No separator is a character that JSON escapes."""
        quoted = fill("REPLACE(JSON_QUOTE({}), {}, '\",\"')", text, self._between_items)
        return self.dialect.concatenated(["'['", quoted, "']'"])


class SQLiteWords(_WordsByJson):
    """Its parser allows little nesting, so the subquery is a chain of steps."""

    def range_index(self, text: Sql, cuts: Sequence[int]) -> Sql:
        summed = fill("SELECT TOTAL({}) AS total FROM rnb_words", self._score(Sql("word")))
        result = fill("SELECT {} FROM rnb_sum", self._reached("total", cuts))
        return self._subquery(text, fill("rnb_sum AS ({})", summed), result)

    def known(self, text: Sql) -> Sql:
        known = fill("SELECT word FROM rnb_words WHERE {} ORDER BY 1", self._is_known(Sql("word")))
        result = Sql("SELECT GROUP_CONCAT(word, ', ') FROM rnb_known")
        return self._subquery(text, fill("rnb_known AS ({})", known), result)

    def _subquery(self, text: Sql, last_step: Sql, result: Sql) -> Sql:
        steps, pieces = [], f"JSON_EACH({self._array(text)}) AS piece"
        if not self.separator:
            steps = [self._spacing(text)]
            pieces = f"rnb_spacing, JSON_EACH({self._array(Sql('spaced'))}) AS piece"
            pieces += " WHERE LENGTH(rest) = 0"
        steps += [f"rnb_words AS (SELECT DISTINCT TRIM(piece.value) AS word FROM {pieces})"]
        return fill(
            "(WITH RECURSIVE {}{}{})", f",{_MARGIN}".join([*steps, last_step]), _MARGIN, result
        )

    def _spacing(self, text: Sql) -> str:
        """A step whose last row has the words, in small letters, with spaces between them.

        There are no regular expressions, so each row replaces one character wherever it occurs.
        """
        literal, first = self.dialect.literal, Sql("SUBSTR(rest, 1, 1)")
        plain = literal(" etaoinshrdlucmfwypvbgkjqxz0123456789")  # LTRIM tries them in order
        capitals, small = map(literal, map("".join, (self.capitals, self.capitals.values())))
        place = f"INSTR({capitals}, {first})"
        replacement = case(
            [
                (f"{place} > 0", fill("SUBSTR({}, {}, 1)", small, place)),
                (self.dialect.like(first, character_set(LETTERS)), first),
                (self.dialect.like(first, character_set(SIGNS)), fill("' ' || {} || ' '", first)),
            ],
            Sql("' '"),
            depth=2,
        )
        lines = [
            "rnb_spacing (spaced, rest) AS (",
            f"  SELECT {text}, LTRIM({text}, {plain})",
            f"  UNION ALL SELECT REPLACE(spaced, {first}, {replacement}),",
            f"    LTRIM(REPLACE(rest, {first}, ''), {plain})",
            "  FROM rnb_spacing WHERE LENGTH(rest) > 0)",
        ]
        return _MARGIN.join(lines)


class MySQLWords(_WordsByJson):
    """On MariaDB a derived table cannot refer to the row, so DISTINCT goes in the aggregate."""

    def _pieces(self, text: Sql) -> Sql:
        """What follows FROM, up to a WHERE that always holds.

        MariaDB caches a subquery's result by the row's text under its collation, so that 'e11'
        would get that of 'E11'. It does not cache one that calls RAND.
        """
        column = "piece LONGTEXT CHARACTER SET utf8mb4 PATH '$'"
        array = self._array(text if self.separator else self._spaced(text))
        table = fill("JSON_TABLE({},{}'$[*]' COLUMNS ({}))", array, _MARGIN, column)
        return fill("{} AS w{}WHERE RAND() >= 0 /* so that it is not cached */", table, _MARGIN)

    @property
    def _word(self) -> Sql:
        return self.dialect.exact_text("TRIM(w.piece)")

    def _spaced(self, text: Sql) -> Sql:
        """Prose as its words, in small letters, with spaces between them.

        REPLACE minds case whatever the collation, and the flag has a regular expression do so.
        """
        literal = self.dialect.literal
        for capital, small in self.capitals.items():
            text = fill("REPLACE({}, {}, {})", text, literal(capital), literal(small))
        text = fill("REGEXP_REPLACE({},{}{}, ' ')", text, _MARGIN, literal(f"(?-i){_NOT_OF_WORDS}"))
        # MySQL calls the match $0, and MariaDB \0.
        padded = fill("IF(REGEXP_REPLACE('a', 'a', '$0') = 'a', ' $0 ', {})", literal(r" \0 "))
        signs = literal(f"(?-i){character_set(SIGNS)}")
        return fill("REGEXP_REPLACE({},{}{}, {})", text, _MARGIN, signs, padded)

    def range_index(self, text: Sql, cuts: Sequence[int]) -> Sql:
        # Each word has its own number of millions, so that DISTINCT keeps words that score alike.
        branches = [
            (self.dialect.exact_literal(word), Sql(place * _MILLION + score))
            for place, (word, score) in enumerate(self.scores.items(), 1)
        ]
        tagged, half = case(branches, Sql("0"), subject=self._word, depth=1), _MILLION // 2
        summed = fill("COALESCE(SUM(DISTINCT {}), 0)", tagged)
        total = fill("MOD({} + {}, {}) - {}", summed, half, _MILLION, half)
        reached = fill("INTERVAL({}, {})", total, commas(self.dialect, cuts))
        return fill("(SELECT {}{}FROM {})", reached, _MARGIN, self._pieces(text))

    def known(self, text: Sql) -> Sql:
        listed = fill("GROUP_CONCAT(DISTINCT {0} ORDER BY {0} SEPARATOR ', ')", self._word)
        return fill(
            "(SELECT {} FROM {}{}AND {})",
            self.dialect.from_exact_text(listed),
            self._pieces(text),
            _MARGIN,
            self._is_known(self._word),
        )


_FORMS: dict[str, type[WordForm]] = {
    "duckdb": DuckDBWords,
    "postgres": PostgresWords,
    "sqlite": SQLiteWords,
    "mysql": MySQLWords,
    "clickhouse": ClickHouseWords,
    "spark": SparkWords,
    "databricks": SparkWords,
    "trino": TrinoWords,
    "athena": TrinoWords,
    "bigquery": BigQueryWords,
}


def word_form(dialect: Dialect, column: str) -> type[WordForm]:
    """The dialect's form. `column` is for the message, if it has none."""
    if dialect.name not in _FORMS:
        raise RnbError(
            f"The words of {column!r} cannot be scored on {dialect.name}, since we cannot show "
            f"that it would find the same words. These dialects can: {', '.join(_FORMS)}."
        )
    return _FORMS[dialect.name]
