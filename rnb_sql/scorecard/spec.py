"""Every choice about a fit, which a spec file, flags and the keywords of `fit` all fill in."""

import math
import tomllib
from collections.abc import Mapping
from datetime import date
from itertools import pairwise
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from rnb_sql.atomic import StrPath
from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.options import option
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.binning import MISSING_LABEL, Binning
from rnb_sql.scorecard.expression import Expression
from rnb_sql.scorecard.outcome_options import check_options_suit
from rnb_sql.scorecard.record import Record, require
from rnb_sql.scorecard.rules import Rule, Value
from rnb_sql.scorecard.spec_errors import first_problem
from rnb_sql.scorecard.words import Separator, check_words_suit

MIN_PEOPLE = 5  # who must hold a category's value for it to be written out, by default
NEAR_SHARE = 0.1  # of the rows: those nearest to `reasons_near`, whose mean points are the baseline
_MIN_BASE_RATE = 1e-12
WILDCARD = "*"  # in a pattern of column names

OutcomeKind = Literal["binary", "classes", "count", "amount", "time"]
Method = Literal["relaxed", "naive", "per-bin"]
Direction = Literal["free", "rising", "falling", "monotone"]
Missing = Literal["level", "no-evidence", "riskiest"]
Infer = Literal["fuzzy", "parcel"]
Probability = Annotated[float, Meta(gt=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
PositiveCount = Annotated[int, Meta(ge=1, le=2**53)]
BinCount = Annotated[int, Meta(ge=1, le=limits.BINS)]
Values = Value | Annotated[tuple[Value, ...], Meta(min_length=1)]
BinShare = Annotated[float, Meta(ge=0, le=0.5)]
Cuts = Annotated[tuple[float | date, ...], Meta(max_length=limits.BINS - 1)]
Groups = tuple[tuple[Value, ...], ...]
PairCount = Annotated[int, Meta(ge=0, le=limits.PAIRS)]
NamedPairs = Annotated[tuple[tuple[str, str], ...], Meta(max_length=limits.PAIRS)]
Score = Annotated[float, Meta(ge=-1e9, le=1e9)]


class Like(Record, frozen=True):
    """The rule by which missing values join the level of this value."""

    like: Value

    def __post_init__(self) -> None:
        _check_values((self.like,))


class SideSpec(Record, frozen=True):
    """A column's bins within one pair."""

    cuts: Cuts | None = None
    groups: Groups | None = None

    def __post_init__(self) -> None:
        _check_bins(self.cuts, self.groups)


class ColumnSpec(Record, frozen=True):
    """The choices for one column."""

    kind: Literal["number", "category", "words"] | None = None
    separator: Separator | None = None  # between codes. Without it, the fit looks for one.
    cuts: Cuts | None = None
    order: Annotated[tuple[Value, ...], Meta(min_length=1)] | None = None
    groups: Groups | None = None
    special: tuple[Value, ...] | None = None  # without it, the fit looks for them
    missing: Missing | Like | None = None
    direction: Direction | None = None
    max_bins: BinCount | None = None
    min_bin: BinShare | None = None
    required: bool | None = None
    screened: bool | None = None  # whether it is judged like a column that nobody asked for
    reason: str | None = None
    # Whether a level that all but identifies a protected group may give points
    proxy_points: bool | None = None
    # Who must hold a category's value for it to be written out
    min_people: PositiveCount | None = None
    change: Literal["up", "down", "any"] | None = None  # what recourse may ask a person for
    # By the pair's other column
    paired: dict[str, SideSpec] = {}  # noqa: RUF012 (msgspec copies an empty default)

    def __post_init__(self) -> None:
        _check_bins(self.cuts, self.groups)
        _check_values(self.order, self.special)
        require(self.separator is None or self.kind == "words", 'separator needs kind = "words"')
        if self.kind == "words":
            for key in ("cuts", "order", "groups", "special", "direction", "change"):
                require(getattr(self, key) is None, f"words take no {key}")
            require(not isinstance(self.missing, Like), "missing words cannot be like a value")
        require(self.cuts is None or self.kind != "category", "cuts are for numbers")
        require(
            self.groups is None or self.kind != "number",
            "groups are for categories; numbers take special",
        )
        require(
            self.order is None or (self.cuts is None and self.kind != "number"),
            "order is for categories, since numbers have their own",
        )
        require(len(self.order or ()) <= limits.BINS, f"order takes at most {limits.BINS} values")
        require(
            self.missing is None or all(MISSING_LABEL not in group for group in self.groups or ()),
            f"give a rule for missing or list {MISSING_LABEL!r} in a group, not both",
        )


def _check_bins(cuts: Cuts | None, groups: Groups | None) -> None:
    require(cuts is None or groups is None, "cuts are for numbers, and groups for categories")
    cuts = cuts or ()
    require(
        len({isinstance(cut, date) for cut in cuts}) < 2, "cuts must be all numbers or all dates"
    )
    require(all(isinstance(cut, date) or math.isfinite(cut) for cut in cuts), "cuts must be finite")
    require(all(low < high for low, high in pairwise(cuts)), "cuts must rise")  # type: ignore[operator]
    require(all(groups or ()), "a group is empty")
    _check_values(*groups or ())


def _check_values(*lists: Values | None) -> None:
    """JSON has no NaN or infinity, so the file of a model with one could not be opened."""
    for each in lists:
        values = each if isinstance(each, tuple) else (each,)
        require(
            all(math.isfinite(value) for value in values if isinstance(value, float)),
            "nan and inf are missing values, and cannot be listed",
        )


class ScaleSpec(Record, frozen=True):
    """With `points_to_double` or `range`, a credit scale on which higher is better.

    With neither, a score is 100 times the log odds.
    """

    points_to_double: Positive | None = None
    base_score: Score | None = None
    base_odds: Positive | None = None  # good to bad
    whole_points: bool = False
    range: tuple[Score, Score] | None = None  # the lowest and the highest possible score

    def __post_init__(self) -> None:
        anchors = (self.points_to_double, self.base_score, self.base_odds)
        given = {value is not None for value in anchors}
        if self.range is not None:
            low, high = self.range
            require(not any(given), "give range, or points_to_double with its base, not both")
            require(low < high, "range is [lowest, highest]")
            require(
                not self.whole_points or low % 1 == high % 1 == 0,
                "with whole_points, the ends of range must be whole numbers",
            )
        require(len(given) == 1, "points_to_double, base_score and base_odds go together")


class DecisionNames(Record, frozen=True):
    """What people call the decision above the threshold, which is 1, and the other, which is 0."""

    above: str
    below: str

    def __post_init__(self) -> None:
        names = {name.strip().casefold() for name in (self.above, self.below)}
        require(len(names - {""}) == 2, "the decisions need two different names")


class Spec(Record, frozen=True):
    """The general choices, and within them those for single columns."""

    target: str
    outcome: OutcomeKind = "binary"
    exposure: str | None = None  # what a count or an amount is a rate of, such as years insured
    time: str | None = None  # the period in which the event happened, or the row was last seen
    positive: Values | None = None
    negative: Values | None = None  # without it, every other value
    # The outcome is "target above this"
    above: Annotated[float, Meta(ge=-1e300, le=1e300)] | None = None
    favourable: bool = False
    id: str | None = None
    weight: str | None = None  # how much of the population a row stands for
    frequency: str | None = None  # how many identical rows it stands for
    base_rate: Probability | None = None  # the population's, if the rows were drawn by outcome
    rejects: str | None = None  # SQL that declined rows meet. A model's own spec never has it.
    infer: Infer | None = None  # how their outcomes are inferred
    reject_odds: Annotated[float, Meta(ge=0.01, le=100)] = 1.0  # over those of alike accepted rows
    segment: str | None = None  # a column whose values each get a card
    features: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    method: Method = "relaxed"
    plain: bool = False
    pairs: PairCount | NamedPairs = 0
    derive: Annotated[int, Meta(ge=0, le=50)] = 0  # the most ratios, sums and differences to find
    select: PositiveCount | None = None
    non_negative: bool = False
    missing: Missing = "level"
    special: tuple[float, ...] | None = None  # the codes of every number that has none of its own
    direction: Direction = "free"
    max_bins: BinCount | None = None
    min_bin: BinShare = 0.0
    threshold: Probability | None = None
    decisions: DecisionNames | None = None
    # Reasons compare with rows near this probability, not the mean row
    reasons_near: Probability | None = None
    scale: ScaleSpec = ScaleSpec()
    columns: dict[str, ColumnSpec] = {}  # noqa: RUF012 (msgspec copies an empty default)
    rules: tuple[Rule, ...] = ()
    # Expressions in DuckDB's SQL, by name. A model's own spec has them as trees.
    derived: dict[str, str | Expression] = {}  # noqa: RUF012 (msgspec copies an empty default)

    def __post_init__(self) -> None:
        require(self.positive is None or self.above is None, "give positive or above, not both")
        require(self.negative is None or self.above is None, "give negative or above, not both")
        require(
            self.weight is None or self.weight != self.frequency,
            "weight and frequency name the same column",
        )
        require(
            not (self.plain and self.method == "per-bin"),
            "plain has no penalty, and per-bin needs one",
        )
        require(
            not (self.pairs and (self.plain or self.method == "naive")),
            "pairs need the relaxed or per-bin method",
        )
        require(
            not (self.derive and (self.plain or self.method == "naive")),
            "derive needs the relaxed or per-bin method",
        )
        require(
            not (self.non_negative and self.method == "per-bin"),
            "for per-bin, use direction, not non_negative",
        )
        overrides = any(rule.action == "override" for rule in self.rules)
        require(
            not overrides or self.threshold is not None,
            "a rule that overrides the decision needs a threshold",
        )
        require(all(map(math.isfinite, self.special or ())), "special codes must be finite")
        _check_values(self.positive, self.negative)
        require((self.base_rate or 1) >= _MIN_BASE_RATE, f"base_rate is under {_MIN_BASE_RATE}")

    @property
    def roles(self) -> dict[str, str]:
        """The columns that say what a row is, and so are never features, each with its role."""
        by_role = {
            "the outcome": self.target,
            "the key": self.id,
            "the weight": self.weight,
            "the frequency": self.frequency,
            "the exposure": self.exposure,
            "the time": self.time,
        }
        return {column: role for role, column in by_role.items() if column}

    @property
    def named_pairs(self) -> NamedPairs:
        """The pairs to cross, which are none if the fit is to search for them."""
        return () if isinstance(self.pairs, int) else self.pairs

    @property
    def max_pairs(self) -> int:
        """How many pairs the card may have."""
        return self.pairs if isinstance(self.pairs, int) else len(self.pairs)

    @property
    def required(self) -> tuple[str, ...]:
        """The columns that must be on the card: those marked so, and those of named pairs."""
        marked = [name for name, column in self.columns.items() if column.required]
        return tuple(
            dict.fromkeys([*marked, *(name for pair in self.named_pairs for name in pair)])
        )

    @property
    def word_columns(self) -> list[str]:
        """The columns whose kind is words, unless they are excluded or protected."""
        names = (name for name, column in self.columns.items() if column.kind == "words")
        return [name for name in names if name not in (*self.exclude, *self.protected)]

    def for_column(self, name: str) -> ColumnSpec:
        """The column's own choices, which may be none."""
        return self.columns.get(name, ColumnSpec())

    def missing_rule(self, binning: Binning) -> Missing | Like:
        """The column's rule or else the general one, unless a group holds its missing values."""
        if binning.missing_group is not None:
            return "level"
        return self.for_column(binning.column).missing or self.missing


SpecSource = StrPath | Mapping[str, Any] | Spec | None


def make_spec(source: SpecSource = None, /, **choices: Any) -> Spec:
    """The spec in a TOML file or a mapping, with the choices that are not None laid over it."""
    fields = {
        **read_spec(source),
        **{name: value for name, value in choices.items() if value is not None},
    }
    for name in fields:
        if name not in Spec.__struct_fields__:
            raise RnbError(f"There is no option {name!r}. {_hint_for(str(name))}")
    if "target" not in fields:
        raise RnbError(f"Name the outcome column with {option('target')}.")
    for name in ("features", "exclude", "protected"):
        if isinstance(fields.get(name), str):
            fields[name] = [fields[name]]
    try:
        given = msgspec.to_builtins(fields, enc_hook=_plain_value, str_keys=True)
    except TypeError as error:
        raise RnbError(f"The options are not valid: {error}.") from error
    except RecursionError as error:
        raise RnbError("The options are not valid: they are nested too deeply.") from error
    try:
        spec = msgspec.convert(given, Spec)
    except msgspec.ValidationError as error:
        raise RnbError(f"The options are not valid: {first_problem(given, Spec)}") from error
    check_options_suit(spec)
    check_words_suit(spec)
    return spec


def _hint_for(unknown_key: str) -> str:
    if unknown_key in ColumnSpec.__struct_fields__:
        return "It is a key of one column, which goes in a section such as [columns.NAME]."
    if unknown_key in ScaleSpec.__struct_fields__:
        return "It goes in the section [scale]."
    return did_you_mean(unknown_key, Spec.__struct_fields__)


def read_spec(source: SpecSource) -> dict[str, Any]:
    """The keys of a spec, not yet checked."""
    if isinstance(source, Spec):
        return dict(msgspec.to_builtins(source))
    if source is None or isinstance(source, Mapping):
        return dict(source or {})
    try:
        return tomllib.loads(limits.read_text(source))
    except OSError as error:
        raise RnbError(f"Cannot read the spec {source}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise RnbError(f"The spec {source} is not valid UTF-8 TOML: {error}") from error


def _plain_value(value: Any) -> Any:
    """Lets numpy numbers and arrays, and pandas indexes, stand as options."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} cannot be an option")
    return value.tolist()
