"""From a card as it was read to a model, which says what was edited."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from rnb_sql.cards.draft import CardError, Draft, Line
from rnb_sql.cards.edits import changed_parts, edits_of
from rnb_sql.cards.features import features_of
from rnb_sql.cards.settings import FeatureSettings, Settings
from rnb_sql.policy.inheriting import inherited
from rnb_sql.scorecard.card import Feature, Outcome, Scale, ScoreBands, Scorecard, Training
from rnb_sql.scorecard.history import Edit, History, Imported
from rnb_sql.scorecard.spec import ScaleSpec, Spec, make_spec
from rnb_sql.scorecard.version import model_version
from rnb_sql.version import __version__

_ROW_ORDER = "order of the rows"
_SCORES_STAY = {_ROW_ORDER, "reason", "baseline"}  # edits that change no score or decision


@dataclass(frozen=True)
class Assembled:
    """A model without counts. The `stale` features still need a baseline for their reasons."""

    card: Scorecard
    lines: Sequence[Sequence[Line]]  # of each feature
    stale: frozenset[str]


def exported_spec(settings: Settings) -> Spec:
    """The spec of a card that we wrote."""
    return make_spec(
        settings.options,
        target=settings.target,
        threshold=settings.threshold,
        rules=settings.rules,
        derived=settings.derived,
    )


def assemble(draft: Draft, name: str, spec: Spec, outcome: Outcome, scale: Scale) -> Assembled:
    """The model that scores as the card says. `name` is the card's own."""
    try:
        features_and_lines = features_of(draft)
    except ValueError as error:  # from a record's own checks
        raise CardError(None, f"{error}.") from error
    lines = [feature_lines for _, feature_lines in features_and_lines]
    features = [
        _with_settings(each, draft.features.get(each.name)) for each, _ in features_and_lines
    ]
    initial_score, settings = draft.initial_score or 0.0, draft.settings
    if settings is None:
        features = list(map(_without_padding, features))
        scale = replace(scale, whole_points=_fraction(draft) is None)
    elif scale.whole_points and (place := _fraction(draft)):
        raise CardError(
            place,
            "the card has whole points, and these are not. Round them, or set whole_points to "
            "false in the setting scale.",
        )
    try:
        card = Scorecard(
            spec=with_scale(spec, scale),
            outcome=outcome,
            scale=scale,
            intercept=_intercept(settings, scale, initial_score),
            features=tuple(features),
            training=_without_counts(name),
            inherited_version=settings.inherited_version if settings else None,
            grades=settings.grades if settings else (),
        )
    except (ValueError, OverflowError) as error:
        raise CardError(None, f"{error}.") from error

    unstated = {
        each.name
        for each in features
        if draft.features.get(each.name, FeatureSettings()).baseline is None
    }
    if settings is None:
        imported = Imported(
            name,
            draft.format,
            baselines="rows" if unstated else "stated",
            remarks=tuple(draft.remarks),
            catch_alls=_catch_alls(draft, features),
        )
        stale = {each.name for each in features} if unstated else set()
        return Assembled(card.with_history(History(imported=imported)), lines, frozenset(stale))
    edits = edits_of(card, draft, lines, settings.checksums)
    _check_intercept(settings, draft.exported_initial_score, edits)
    if not edits and model_version(card) != settings.model_version:
        edits = [Edit(_ROW_ORDER)]
    if spec.scale.range and not edits:  # the points still span it, so a refit keeps to it too
        card = replace(card, spec=spec)
    card = card.with_history(_history(settings, name, draft.format, edits))
    card = with_imported(card, catch_alls=_catch_alls(draft, features))
    return Assembled(card, lines, frozenset(unstated | _outdated_baselines(card, settings, edits)))


def _intercept(settings: Settings | None, scale: Scale, initial_score: float) -> float:
    """The exported one while it still gives the initial score, since whole points round it."""
    if settings and scale.score(settings.intercept) == initial_score:
        return settings.intercept
    return scale.log_odds(initial_score)


def _check_intercept(settings: Settings, exported: float | None, edits: Sequence[Edit]) -> None:
    """An edit of this setting would otherwise be passed over."""
    if exported is None or any(edit.part in ("scale", "initial score") for edit in edits):
        return
    if not math.isclose(settings.scale.score(settings.intercept), exported, abs_tol=1e-6):
        raise CardError(
            None,
            "its setting intercept was changed, and no longer gives its initial score. Put it "
            "back, and change the points of the (initial score) instead.",
        )


def _catch_alls(draft: Draft, features: Sequence[Feature]) -> tuple[str, ...]:
    """The categories whose (unseen) was written by a person, to stand for all other values."""
    if draft.lists_every_value:
        return ()
    names = {line.feature for line in draft.lines if not line.bins and line.points != line.exported}
    if earlier := draft.settings and draft.settings.history.imported:
        names.update(earlier.catch_alls)
    return tuple(each.name for each in features if each.name in names and not each.binnings[0].cuts)


def _without_padding(feature: Feature) -> Feature:
    """Values as a fit finds them, since another tool may have read 'a, b' as 'a' and ' b'."""
    binnings = []
    for binning in feature.binnings:
        trimmed = binning.trimmed_values()
        groups = tuple(tuple(trimmed[text] for text in group) for group in binning.groups)
        binnings.append(replace(binning, groups=groups))
    return replace(feature, binnings=tuple(binnings))


def _with_settings(feature: Feature, settings: FeatureSettings | None) -> Feature:
    if settings is None:
        return feature
    # A level that was given points by hand is no longer held back as a proxy.
    proxies = [
        bin_index
        for bin_index, (label, points) in enumerate(zip(feature.bin_labels(), feature.bin_points()))
        if label in settings.proxy_levels and not points
    ]
    return replace(feature, baseline=settings.baseline or 0.0, proxy_bins=tuple(proxies))


def _fraction(draft: Draft) -> str | None:
    """The first place whose points are not whole."""
    if not float(draft.initial_score or 0).is_integer():
        return "the initial score"
    return next((line.place for line in draft.lines if not line.points.is_integer()), None)


def with_scale(spec: Spec, scale: Scale) -> Spec:
    """The spec under which a refit keeps this scale, or the default if no spec gives it."""
    if Scale.of(spec.scale, spec.favourable) == scale:
        return spec
    if (scale.factor > 0) != spec.favourable:  # a credit scale has higher scores better
        return replace(spec, scale=ScaleSpec())
    doubling = abs(scale.factor) * math.log(2)
    return replace(spec, scale=ScaleSpec(doubling, scale.offset, 1.0, scale.whole_points))


def _without_counts(name: str) -> Training:
    return Training(
        source=name,
        where=None,
        rows=0,
        skipped_rows=0,
        positives=0.0,
        negatives=0.0,
        scores=ScoreBands((), (1.0,)),
        left_out=(),
        package_version=__version__,
        observations=0.0,
    )


def _history(settings: Settings, name: str, format: str, edits: Sequence[Edit]) -> History:
    """Earlier edits stay on record, and so does every step that a new one leaves standing."""
    earlier = settings.history.imported or Imported(name, format, parent=settings.model_version)
    imported = replace(
        earlier,
        source=name,
        format=format,
        parent=earlier.parent if earlier.edits else settings.model_version,
        edits=(*earlier.edits, *edits),
    )
    edited = {edit.part for edit in edits}
    if "baseline" in edited:
        imported = replace(imported, baselines="stated")
    history = replace(settings.history, imported=imported)
    if edited <= _SCORES_STAY:
        return history
    history = replace(inherited(history), refits=())
    if history.base_rate and history.base_rate.is_observed:  # a refit repeats only a chosen one
        history = replace(history, base_rate=None)
    if edited & {"threshold", "scale", "outcome"}:
        history = replace(history, cutoff=None)
    return replace(history, grading=None) if "grades" in edited else history


def _outdated_baselines(card: Scorecard, settings: Settings, edits: Sequence[Edit]) -> set[str]:
    """The features whose baseline was worked out from points that have since changed."""
    earlier = settings.history.imported
    if earlier and earlier.baselines == "stated":
        return set()
    changed = {each.name: changed_parts(each, settings.checksums) for each in card.features}
    outdated = {name for name, parts in changed.items() if {"points", "levels"} & set(parts)}
    moves_scores = outdated or {"initial score", "scale", "removal"} & {each.part for each in edits}
    if card.spec.reasons_near is not None and moves_scores:  # other rows are now the near ones
        outdated = set(changed)
    return {name for name in outdated if "baseline" not in changed[name]}


def with_imported(card: Scorecard, **changes: object) -> Scorecard:
    """The model with these changes to the record of its import."""
    history = card.training.history
    assert history.imported is not None
    return card.with_history(replace(history, imported=replace(history.imported, **changes)))
