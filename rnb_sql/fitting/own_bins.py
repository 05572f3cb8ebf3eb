"""The terms of a refit that keeps an earlier model's bins."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_changes

import numpy as np
from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError, listing
from rnb_sql.fitting.binning.choosing import require_in_order
from rnb_sql.fitting.candidates import Candidates
from rnb_sql.fitting.columns import Column, distinct_texts
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.rare_values import count_values
from rnb_sql.fitting.risk_sets import column_in
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.screening.text_numbers import stray_text
from rnb_sql.fitting.sparse_levels import earlier_bins
from rnb_sql.fitting.terms import Term, binned_term, choice_for, crossed_term, term_of
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.binning import MANY_VALUES, Binning
from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.spec import MIN_PEOPLE
from rnb_sql.scorecard.values import MISSING_WORDS, NUMERIC, parse_code


def terms_on_own_bins(
    card: Scorecard,
    features: Sequence[Feature],
    rows: Labelled,
    sample: Sample,
    decisions: Decisions,
    offsets: Collection[str] = (),
) -> list[Term]:
    """A term for each of these features of the card. A new value of a category becomes a level.

    The features named in `offsets` keep their levels and their points.
    """
    names = dict.fromkeys(binning.column for feature in features for binning in feature.binnings)
    binnings = card.binnings()
    categories = {name for name in names if binnings[name].cuts is None}
    candidates = Candidates(rows, sample, decisions, categories)
    drawn = [sample.people.columns[name] for name in names]
    counted = count_values(rows, sample.people, drawn, categories)
    columns = {each.name: _as_trained(each, binnings[each.name]) for each in counted}
    columns = {
        name: column_in(sample, candidates.with_privacy(_with_known_people(column, card)))
        for name, column in columns.items()
    }
    earlier = _OwnBins(card, candidates, columns)
    return [
        earlier.offset(each) if each.name in offsets else earlier.term(each) for each in features
    ]


@dataclass(frozen=True)
class _OwnBins:
    card: Scorecard
    candidates: Candidates
    columns: dict[str, Column]

    def term(self, feature: Feature) -> Term:
        return self.single(feature) if len(feature.binnings) == 1 else self.pair(feature)

    def offset(self, feature: Feature) -> Term:
        binnings, sample, spec = feature.binnings, self.candidates.sample, self.candidates.spec
        columns = [self.columns[binning.column] for binning in binnings]
        if len(binnings) == 1:
            term = term_of(columns[0], binnings[0], sample, spec)
        else:
            term = crossed_term(binnings, list(map(Column.bins, columns, binnings)), sample)
        return with_changes(term, grouping=None, proxy_bins=feature.proxy_bins, offset=feature)

    def single(self, feature: Feature) -> Term:
        (earlier,), sample, spec = feature.binnings, self.candidates.sample, self.candidates.spec
        column = self.columns[earlier.column]
        if column.words:
            notes.warning("Learned the words of %s again, and so its ranges too.", column.name)
            return self.candidates.without_proxies(binned_term(column, False, sample, spec, 0))
        is_estimated = earlier.cuts is None and column.listed.sum() > MANY_VALUES and not spec.plain
        is_given = earlier.ordered_groups or choice_for(column, spec).column_spec.groups is not None
        if is_estimated and not is_given and not feature.proxy_bins:
            notes.warning(
                "Grouped the values of %s again: its groups are estimates, not bins.", column.name
            )
            return self.candidates.without_proxies(binned_term(column, True, sample, spec, 0))
        binning = self._updated(earlier, quietly=False)
        proxies = [
            bin_index
            for bin_index, was in enumerate(earlier_bins(binning, earlier))
            if was in feature.proxy_bins
        ]
        term = with_changes(term_of(column, binning, sample, spec), proxy_bins=tuple(proxies))
        return self.candidates.without_proxies(term)

    def pair(self, feature: Feature) -> Term:
        binnings = [self._updated(binning, quietly=True) for binning in feature.binnings]
        bins = [self.columns[binning.column].bins(binning) for binning in binnings]
        return crossed_term(binnings, bins, self.candidates.sample)

    def _updated(self, binning: Binning, quietly: bool) -> Binning:
        """With levels for new values, and without any value that may be too rare to be written
        out."""
        column = self.columns[binning.column]
        if binning.cuts is not None:
            return binning
        if binning.ordered_groups:
            require_in_order(binning, column.tally)
            return binning
        listed = [text for text, is_listed in zip(column.tally.texts, column.listed) if is_listed]
        binning = binning.trimmed()
        known = binning.bin_of_value()
        new = [text for text in listed if text not in known]
        if new and not quietly:
            notes.warning("Added levels to %s for new values: %s.", column.name, listing(new, 4))
        groups = [
            *binning.groups,
            *([tuple(new)] if len(new) > MANY_VALUES else [(text,) for text in new]),
        ]
        if column.min_people > 1:
            allowed = {*listed, *_known_to_be_common(self.card, column.name)}
            groups = [tuple(value for value in group if value in allowed) for group in groups]
        return replace(binning, groups=tuple(filter(None, groups)))


def _known_to_be_common(card: Scorecard, name: str) -> set[str]:
    """The values that enough people held when the card was fitted.

    Format 1 listed rare ones too.
    """
    binning = card.binnings()[name]
    if card.inherited_version is None:
        return set(binning.bin_of_value())
    feature = next(feature for feature in card.features if binning in feature.binnings)
    # Its counts are not of the people who hold a value
    if card.spec.weight or len(feature.binnings) > 1:
        return set()
    levels = zip(binning.groups, feature.levels)
    common = (group[0] for group, level in levels if len(group) == 1 and level.rows >= MIN_PEOPLE)
    return {text.strip(" ") for text in common}


def _with_known_people(column: Column, card: Scorecard) -> Column:
    """A value that was common in the earlier rows points to nobody, however few hold it now."""
    if column.people is None:
        return column
    common = _known_to_be_common(card, column.name)
    is_common = np.array([*(text in common for text in column.tally.texts), False])
    return with_changes(column, people=np.where(is_common, np.inf, column.people))


def _as_trained(column: Column, binning: Binning) -> Column:
    if binning.cuts is None and not column.complete:
        raise RnbError(
            f"{column.name!r} now has too many different values for a category. Drop it, or use "
            f"{option('new_bins', True)}."
        )
    if (
        column.column_type == "text"
        and (binning.cuts is not None or binning.column_type in NUMERIC)
        and binning.column_type != "date"
    ):
        if strays := column.strays(binning.unit):
            raise stray_text(column, strays)
        column = column.as_numbers(binning.unit)
    elif binning.cuts is None and column.column_type != "date":
        column = column.as_categories()
        if "boolean" in (column.column_type, binning.column_type) or column.tally.is_numeric:
            return _in_known_spellings(column, binning)
    changes_kind = (column.column_type == "date") != (binning.column_type == "date")
    if len(column.tally.values) and (
        changes_kind or (binning.cuts is not None and not column.tally.is_numeric)
    ):
        raise _retyped(column, binning)
    return column.as_categories() if binning.cuts is None else column


def _in_known_spellings(column: Column, binning: Binning) -> Column:
    """As scoring does, take 1 for the level '01', or true for 'yes'."""
    known: dict[float | None, str] = dict(binning.value_of_code().items())
    texts = [
        None if text.strip().lower() in MISSING_WORDS else known.get(parse_code(text), text)
        for text in column.tally.texts
    ]
    if binning.column_type == "boolean" and not {"true", "false", None}.issuperset(texts):
        raise _retyped(column, binning)
    return column.moved(*distinct_texts([*texts, None]))


def _retyped(column: Column, binning: Binning) -> RnbError:
    return RnbError(
        f"{column.name!r} was of type {binning.column_type}, and is now {column.column_type}. Use "
        f"{option('new_bins', True)}."
    )
