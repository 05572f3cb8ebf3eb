"""Expressions that stay shallow and quick however many terms they have."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

from rnb_sql.sql.comments import label_comment
from rnb_sql.sql.dialect import Dialect, Sql, fill

T = TypeVar("T")
_TERMS = 32  # parsers recurse once for each term of a flat sum
_LINE = 100
_ARRAY_ITEMS = 250
_ALIGNED_WIDTH = 60  # a longer test is not lined up with the others
_NEWLINE = "\n    "  # expressions are laid out for a SELECT list inside a CTE


class Labelled(Sql):
    """A constant that `case`, `pick` and `listed` print with a comment.

    Two are equal only if their labels are, so that each keeps a branch of its own. A double may be
    written as a bare number: the last result of a CASE or an array is `typed`, which makes all the
    others doubles too.
    """

    label: str
    comment: Sql
    typed: Sql

    @classmethod
    def of(cls, dialect: Dialect, value: float, label: str) -> "Labelled":
        """The double in this dialect, with a label that may be any text."""
        typed = dialect.literal(float(value))
        bare = typed if dialect.bare_number_is_double else dialect.number(value)
        return cls._labelled(dialect, bare, typed, label)

    @classmethod
    def integer(cls, dialect: Dialect, value: int, label: str) -> "Labelled":
        """The same for an integer."""
        return cls._labelled(dialect, Sql(value), Sql(value), label)

    @classmethod
    def _labelled(cls, dialect: Dialect, bare: Sql, typed: Sql, label: str) -> "Labelled":
        constant = cls(bare)
        constant.typed = typed
        constant.label = label
        constant.comment = label_comment(label, dialect)
        return constant

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labelled) and (self.typed, self.label) == (
            other.typed,
            other.label,
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.label)


def typed(result: Sql) -> Sql:
    """The result in a form that has its type without the help of other results."""
    return result.typed if isinstance(result, Labelled) else result


def _comments(results: Sequence[Sql]) -> list[str]:
    return [result.comment if isinstance(result, Labelled) else "" for result in results]


def _commented(lines: Sequence[str], comments: Sequence[str]) -> list[str]:
    """Each line with its comment, if it has one, and the comments in a column."""
    width = max((len(line) for line in lines if "\n" not in line and len(line) <= _LINE), default=0)
    return [
        f"{line:<{width}}  {comment}" if comment else line for line, comment in zip(lines, comments)
    ]


def listed(dialect: Dialect, results: Sequence[Sql], keys: Sequence[Sql] = ()) -> Sql:
    """An array's items: results, or (key, result) pairs. Labelled results take a line each."""
    items = [*map(Sql, results[:-1]), typed(results[-1])]
    if keys:
        items = [fill("({}, {})", key, item) for key, item in zip(keys, items)]
    if not isinstance(results[-1], Labelled):
        return commas(dialect, items)
    return one_a_line(items, _comments(results))


def one_a_line(items: Sequence[str], comments: Sequence[str] = ()) -> Sql:
    """What goes between an array's brackets, with a line for each item and its comment."""
    lines = [*(f"{item}," for item in items[:-1]), items[-1]]
    if comments:
        lines = _commented(lines, comments)
    return Sql("".join(f"{_NEWLINE}  {line}" for line in lines) + _NEWLINE)


class _Step(NamedTuple):
    test: str
    result: Sql
    passing: float  # how many rows pass the test


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    """The items in runs of at most `size`."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def commas(dialect: Dialect, values: Iterable[object]) -> Sql:
    """Literals, on as many lines as keep them readable."""
    lines: list[list[str]] = [[]]
    width = 0
    for literal in map(dialect.literal, values):
        if lines[-1] and width + len(literal) > _LINE:
            lines.append([])
            width = 0
        lines[-1].append(literal)
        width += len(literal) + 2
    return Sql(f",{_NEWLINE}    ".join(map(", ".join, lines)))


def total(terms: Sequence[Sql]) -> Sql:
    """The sum of any number of terms, with one on each line."""
    terms = [term for term in terms if term != "0"]
    if len(terms) > _TERMS:
        return total([fill("({})", total(chunk)) for chunk in chunks(terms, _TERMS)])
    return Sql(f"{_NEWLINE}  + ".join(terms) or "0")


def plus(dialect: Dialect, expression: Sql, constant: float) -> Sql:
    """A sum with one more term, written without `+ -1` or `+ 0`."""
    if constant == 0:
        return expression
    space = f"{_NEWLINE}  " if "\n" in expression else " "
    sign = "+" if constant > 0 else "-"
    return fill("{}{}{} {}", expression, space, sign, dialect.number(abs(constant)))


def case(
    branches: Sequence[tuple[str, Sql]], otherwise: Sql, subject: str = "", depth: int = 0
) -> Sql:
    """A CASE of (test, result) branches, less any at the end that give what ELSE gives."""
    while branches and branches[-1][1] == otherwise:
        branches = branches[:-1]
    if not branches:
        return otherwise
    margin = _NEWLINE + "  " * depth
    results = [*(result for _, result in branches), otherwise]
    has_labels = any(isinstance(result, Labelled) for result in results)
    aligned = [len(test) for test, _ in branches if has_labels and len(test) <= _ALIGNED_WIDTH]
    width = max(aligned, default=0)
    lines = [
        *(f"WHEN {test:<{width}} THEN {result}" for test, result in branches),
        f"ELSE {typed(otherwise)}",
    ]
    opening = f"CASE {subject}".rstrip()
    if has_labels:
        lines = _commented(lines, _comments(results))
    elif len(branches) == 1 and "\n" not in "".join(lines):
        return Sql(" ".join([opening, *lines, "END"]))
    return Sql(opening + "".join(f"{margin}  {line}" for line in lines) + f"{margin}END")


def first_passing(
    dialect: Dialect,
    tests: Sequence[str],
    results: Sequence[Sql],
    depth: int = 0,
    rows: Sequence[float] = (),
    before: Sequence[tuple[str, Sql]] = (),
) -> Sql:
    """The result of the first of some ascending tests that passes, or else the last result.

    `rows` says how often each result is expected, so that the common ones take the fewest tests.
    The branches in `before` are tried first.
    """
    spare = sum(rows) / len(results) / 8 or 1  # keeps the depth low among results that no row has
    passing = list(accumulate(count + spare for count in rows or [0] * len(results)))
    steps = [
        _Step(*step)
        for step, following in zip(zip(tests, results, passing), results[1:])
        if step[1] != following
    ]

    def branched(
        steps: list[_Step],
        otherwise: Sql,
        low: float,
        high: float,
        depth: int,
        before: Sequence[tuple[str, Sql]] = (),
    ) -> Sql:
        branches = list(before)
        while len(steps) > dialect.flat_cuts:
            offsets = [abs(step.passing - (low + high) / 2) for step in steps]
            middle = steps[place := offsets.index(min(offsets))]
            branches.append(
                (
                    middle.test,
                    branched(steps[:place], middle.result, low, middle.passing, depth + 1),
                )
            )
            steps, low = steps[place + 1 :], middle.passing
        return case(
            [*branches, *((step.test, step.result) for step in steps)], otherwise, depth=depth
        )

    return branched(steps, results[-1], 0, passing[-1], depth, before)


def nth(dialect: Dialect, number: Sql, values: Sequence[Sql]) -> Sql:
    """The one of `values` whose place, from 1, is `number`."""
    runs = chunks(list(enumerate(values, 1)), _TERMS)
    cases = []
    for run in runs:
        branches = "".join(f"{_NEWLINE}  WHEN {place} THEN {value}" for place, value in run)
        cases.append(fill("CASE {}{}{}END", number, branches, _NEWLINE))
    return first_passing(dialect, [f"{number} <= {run[-1][0]}" for run in runs[:-1]], cases)


def is_among(dialect: Dialect, value: Sql, options: Sequence[Sql]) -> Sql:
    """Whether the value equals one of any number of options."""
    if len(options) == 1:
        return fill("{} = {}", value, options[0])
    tests = [
        f"{value} IN ({commas(dialect, chunk)})" for chunk in chunks(options, dialect.max_in_items)
    ]
    return Sql(tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})")


def pick_by_number(dialect: Dialect, number: Sql, items: Sequence[Sql]) -> Sql:
    """The constant whose place, from 1, is `number`. For dialects that have `text_number`."""
    changes = sum(item != following for item, following in pairwise(items))
    if changes > 1:  # otherwise one comparison tells the items apart
        return fill("{}[{}]", dialect.array(listed(dialect, items)), number)
    return first_passing(dialect, [f"{number} <= {place}" for place in range(1, len(items))], items)


def pick(dialect: Dialect, index: Sql, items: Sequence[object]) -> Sql:
    """The constant at `index`, counted from 0."""
    literals = [dialect.literal(item) for item in items]
    if len(set(literals)) == 1:
        return literals[0]
    if literals == [str(place) for place in range(len(items))]:
        return index
    if dialect.has_arrays:
        parts = [listed(dialect, chunk) for chunk in chunks(literals, _ARRAY_ITEMS)]
        return dialect.array_item(parts, index)
    is_labelled = isinstance(literals[-1], Labelled)
    common = literals[-1] if is_labelled else Counter(literals).most_common(1)[0][0]
    return case(
        [(str(place), item) for place, item in enumerate(literals) if item != common], common, index
    )
