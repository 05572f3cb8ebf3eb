"""What was changed by hand in one of our cards since it was exported."""

from collections.abc import Sequence

from rnb_sql.cards.draft import CardError, Draft, Line
from rnb_sql.cards.settings import DERIVED, Checksums, feature_checksums, model_checksums
from rnb_sql.scorecard.binning import UNSEEN_LABEL
from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.history import Edit


def changed_parts(feature: Feature, exported: Checksums) -> list[str]:
    """Which of its levels, points, reason and baseline differ. All do in a new feature."""
    before = exported.features.get(feature.name, {})
    return [part for part, now in feature_checksums(feature).items() if before.get(part) != now]


def edits_of(
    card: Scorecard, draft: Draft, lines: Sequence[Sequence[Line]], exported: Checksums
) -> list[Edit]:
    """`card` is as the draft states it, and `lines` are those of each of its features."""
    edits = []
    for part, now in model_checksums(card).items():
        if exported.model.get(part) == now:
            continue
        if part == DERIVED:  # the levels, their counts and the baselines are of the old expression
            raise CardError(
                None,
                "its setting derived was changed. Put it back. To change an expression, fit from "
                "a spec.",
            )
        before = draft.exported_initial_score
        if part == "initial score" and before not in (None, draft.initial_score):
            edits.append(Edit(part, before=before, after=draft.initial_score))
        else:
            edits.append(Edit(part))
    names = {feature.name for feature in card.features}
    edits += [Edit("removal", name) for name in exported.features if name not in names]
    for feature, feature_lines in zip(card.features, lines):
        if feature.name in exported.features:
            edits += _feature_edits(feature, feature_lines, changed_parts(feature, exported))
        else:
            edits.append(Edit("addition", feature.name))
    return edits


def _feature_edits(feature: Feature, lines: Sequence[Line], changed: list[str]) -> list[Edit]:
    of_points = [
        Edit("points", feature.name, label, line.exported, line.points)
        for label, line in zip([*feature.labels(), UNSEEN_LABEL], lines)
        if line.exported not in (None, line.points)
    ]
    if "points" in changed and (of_points or "levels" in changed):
        changed.remove("points")  # the other edits say more
    return [*(Edit(part, feature.name) for part in changed), *of_points]
