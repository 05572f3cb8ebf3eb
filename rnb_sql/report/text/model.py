"""The scorecard in words and tables, for the terminal, the notebook and the page."""

from rnb_sql.evaluation.decision_names import decision_names
from rnb_sql.evaluation.outcome_definition import outcome_words
from rnb_sql.options import option
from rnb_sql.report.segments import segment_sentences, segments_grid, titled_cards
from rnb_sql.report.text import outcome_kinds
from rnb_sql.report.text.decisions import decisions_text
from rnb_sql.report.text.grades import GRADES_HEADER, grade_rows
from rnb_sql.report.text.tables import figure, printable, text_table
from rnb_sql.report.text.words import vocabularies_text
from rnb_sql.scorecard.binning import UNSEEN_LABEL
from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.expression import as_text
from rnb_sql.scorecard.points_text import points_text
from rnb_sql.scorecard.readings import information_value
from rnb_sql.scorecard.segments import SegmentedCard
from rnb_sql.scorecard.spec import Like
from rnb_sql.scorecard.values import level_text
from rnb_sql.scorecard.version import model_version

RARE_LABEL = "(rare values)"
_EVIDENCE = (
    "Weight of evidence is the log relative risk: above 0, a level points toward the outcome."
)
_ALONE = "What was observed is of the level alone, while its points allow for the other features."
_P_VALUE = "A p-value is for whether the feature adds to the others, and is no test of its weight."
_MARKS = {
    "suspect": "it is strong enough to be a leak. The table of decisions has the AUC without it.",
    "reversed": (
        "the weight is negative, so given the other features this one's evidence counts the "
        "other way."
    ),
    "unused": "the feature gives no points, whatever its p-value.",
}


def outcome_text(card: Scorecard) -> str:
    """What the model predicts, in words."""
    if card.outcome.distribution or isinstance(card, ClassesCard):
        return outcome_kinds.prediction_text(card)
    return outcome_words(card.spec, card.outcome)


def baseline_text(card: Scorecard) -> str:
    """Whom reasons compare a row with, which is why a feature that adds points can still be one."""
    imported, near = card.training.history.imported, card.spec.reasons_near
    if imported and imported.baselines != "rows":
        return "the best level" if imported.baselines == "best" else "the card's baseline"
    return "the mean row" if near is None else f"rows near a probability of {near:g}"


def summary_text(card: Scorecard) -> str:
    """The lines that open a card: what it predicts, how it was made, and its initial score."""
    training = card.training
    is_plain = card.spec.plain and card.method != "imported"
    method = f"{card.method}, plain" if is_plain else card.method
    by_period = f", by each period of {card.spec.time}" if card.outcome.periods else ""
    lines = [
        f"Model {model_version(card)} ({method}) predicts {outcome_text(card)}{by_period}.",
        rows_text(card),
        *filter(None, [sample_size_text(card)]),
        *training.steps,
        *segment_sentences(card),
        *_scoring_sentences(card),
        *(f"{name} is derived as {as_text(each)}." for name, each in card.used_derived.items()),
    ]
    if card.spec.threshold is not None:
        below, above = decision_names(card.spec)
        lines.append(
            f'The decision is "{above}" above a probability of {card.spec.threshold:g}, '
            f'and otherwise "{below}"{", unless a rule overrides it" * bool(card.overrides)}.'
        )
    return "\n".join(map(printable, lines))


def _scoring_sentences(card: Scorecard) -> list[str]:
    if card.outcome.kind != "binary":
        return outcome_kinds.scoring_sentences(card)
    direction = "worse" if card.harm_sign > 0 else "better"
    return [f"{_intercept_text(card)} A higher score is {direction} for the person scored."]


def _intercept_text(card: Scorecard) -> str:
    if isinstance(card, SegmentedCard):
        return "Each card has its own initial score, and all are on one scale."
    initial_score = points_text(card, card.initial_score, "")
    return f"Intercept {card.intercept:.4f}, which is an initial score of {initial_score}."


def rows_text(card: Scorecard) -> str:
    """The rows that the model's counts are of."""
    if not card.has_counts:
        return (
            "It has no counts, so it has no outcome rates, no drift and only a partial check of "
            f"its input. For those, import its card with {option('data')}."
        )
    training = card.training
    if card.outcome.kind == "binary" or (card.outcome.classes and card.outcome.positive):
        rate = training.positives / (training.positives + training.negatives)
        held = f"an outcome rate of {rate:.2%}"
    else:
        held = outcome_kinds.outcome_in_rows(card)
    rows = f"{training.rows:,} rows of {training.source}, with {held}"
    if card.method == "imported":
        return f"Counted on {rows}. Its points were not fitted here, so it has no p-values."
    return f"Fitted on {rows}."


def sample_size_text(card: Scorecard) -> str | None:
    """How the rows were counted, and what they are worth if that is less than their number."""
    if not card.has_counts:
        return None
    spec, training = card.spec, card.training
    sentences = []
    if spec.frequency:
        sentences.append(f"Each row counts as often as {spec.frequency} says.")
    if spec.weight and not training.history.inference:
        sentences.append(
            f"Weighted by {spec.weight}, they have an effective sample size of "
            f"{training.observations:,.0f}."
        )
    if training.history.inference:
        sentences.append(
            f"The observed outcomes have an effective sample size of {training.observations:,.0f}."
        )
    if training.id_observations:
        sentences.append(
            f"Rows that share a key count together, as {training.id_observations:,.0f} units."
        )
    return " ".join(sentences) or None


def size_heading(card: Scorecard) -> str:
    """What a level's size is a sum of."""
    if card.spec.weight:
        return f"Sum of {card.spec.weight}"
    return "Rows" if card.training.sample_rate is None else "Weighted rows"


def size_text(card: Scorecard, size: float) -> str:
    """Sampling weights may be on any scale, such as shares that add up to 1."""
    if not card.has_counts:
        return "-"
    return f"{size:,.0f}" if size >= 100 or not card.spec.weight else f"{size:.3g}"


def weights_text(card: Scorecard) -> str:
    """The features in brief or, where each segment has its own, the segments."""
    if not card.has_counts:
        return ""
    if isinstance(card, SegmentedCard):
        return text_table(*segments_grid(card))
    if isinstance(card, ClassesCard):
        return f"{text_table(*outcome_kinds.classes_grid(card))}\n\n{_class_weights_text(card)}"
    features = _strongest_first(card)
    rows = [
        (
            feature.name,
            figure(feature.weight),
            figure(feature.standardized_weight),
            figure(feature.std_error),
            _p_value_text(feature.p_value),
            figure(information_value(card, feature)),
            _mark(card, feature),
        )
        for feature in features
    ]
    table = text_table(
        ("Feature", "Weight", "Standardized", "Std error", "p-value", "Information value", ""),
        rows,
        (0, 6),
    )
    if any(feature.p_value is not None for feature in features):
        table += f"\n{_P_VALUE}"
    text = _with_marks(table, {row[-1] for row in rows})
    if card.outcome.periods:
        return f"{text}\n\n{text_table(*outcome_kinds.periods_grid(card))}"
    return text


def _with_marks(table: str, used: set[str]) -> str:
    meanings = (f"{mark}: {meaning}" for mark, meaning in _MARKS.items() if mark in used)
    return "\n".join([table, *meanings])


def _class_weights_text(card: ClassesCard) -> str:
    rows = []
    for features in _by_feature(card):
        p_value = features[0].p_value  # one test covers all the classes
        marks = {_mark(each, feature) for each, feature in zip(card.cards.values(), features)}
        mark = "suspect" if "suspect" in marks else "unused" if marks == {"unused"} else ""
        weights = (figure(each.standardized_weight) for each in features)
        rows.append((features[0].name, *weights, _p_value_text(p_value), mark))
    header = ("Feature", *card.cards, "p-value", "")
    table = text_table(header, rows, (0, len(header) - 1))
    legend = "Under each class is the feature's standardized weight. The p-value is for any class."
    return _with_marks(f"{table}\n{legend}", {row[-1] for row in rows})


def _by_feature(card: ClassesCard) -> list[tuple[Feature, ...]]:
    """Each feature on every class's card, the strongest first."""
    return sorted(
        zip(*(each.features for each in card.cards.values())),
        key=lambda features: -max(abs(each.standardized_weight) for each in features),
    )


def card_text(card: Scorecard) -> str:
    """The whole scorecard, as `rnb show` prints it."""
    parts = [summary_text(card)]
    if isinstance(card, SegmentedCard):
        parts.append(text_table(*segments_grid(card)))
    if isinstance(card, ClassesCard):
        parts += [weights_text(card), _class_levels_text(card)]
    else:
        for title, single_card in titled_cards(card):
            parts += [printable(title or ""), weights_text(single_card), _levels_text(single_card)]
    parts.append(vocabularies_text(card))
    if card.grades:
        parts.append(text_table(GRADES_HEADER, grade_rows(card)))
    if card.spec.rules:
        rules = [(rule.name, f"{rule.action} to {rule.to}") for rule in card.spec.rules]
        parts.append(text_table(("Rule", "Effect"), rules, (0, 1)))
    return "\n\n".join(filter(None, [*parts, decisions_text(card)]))


def _levels_text(card: Scorecard) -> str:
    columns, rows = outcome_kinds.level_columns(card), []
    for feature in _strongest_first(card):
        for place, (label, level) in enumerate(zip(feature.labels(), feature.levels)):
            figures = (size_text(card, level.rows), *(each.text(level) for each in columns))
            rows.append(
                ("" if place else feature.name, label, *figures, points_text(card, level.points))
            )
        if feature.rare_rows or feature.unseen_points:
            label = UNSEEN_LABEL if card.method == "imported" else RARE_LABEL
            points = points_text(card, feature.unseen_points)
            rows.append(
                ("", label, size_text(card, feature.rare_rows), *"-" * len(columns), points)
            )
    header = ("Feature", "Level", size_heading(card), *(each.heading for each in columns), "Points")
    legend = _EVIDENCE if card.outcome.kind == "binary" else _ALONE
    remarks = filter(None, (legend, estimated_rates_text(card), missing_rules_text(card)))
    return "\n".join([text_table(header, rows, (0, 1)), *map(printable, remarks)])


def _class_levels_text(card: ClassesCard) -> str:
    rows = []
    for features in _by_feature(card):
        first, levels = features[0], zip(*(each.levels for each in features))
        for place, (label, by_class) in enumerate(zip(first.labels(), levels)):
            points = [points_text(card, level.points) for level in by_class]
            size = size_text(card, by_class[0].rows)
            rows.append(("" if place else first.name, label, size, *points))
        if first.rare_rows:
            points = [points_text(card, each.unseen_points) for each in features]
            rows.append(("", RARE_LABEL, size_text(card, first.rare_rows), *points))
    table = text_table(("Feature", "Level", size_heading(card), *card.cards), rows, (0, 1))
    remarks = filter(None, ("Under each class are its points.", missing_rules_text(card)))
    return "\n".join([table, *map(printable, remarks)])


def estimated_rates_text(card: Scorecard) -> str | None:
    """A remark, if some outcome rates on the card are estimates and not counts."""
    grouped = [
        each.name
        for each in card.features
        if any(level.expected_rate is not None for level in each.levels)
    ]
    if not grouped:
        return None
    return (
        f"The values of {', '.join(grouped)} were grouped by their outcomes, so the rates shown "
        "are estimates for new rows."
    )


def missing_rules_text(card: Scorecard) -> str:
    """Why some missing values have points that are not from their own evidence."""
    rules = {name: card.spec.missing_rule(binning) for name, binning in card.binnings().items()}
    sentences = [
        f"A missing {name} scores like {level_text(rule.like)!r}."
        for name, rule in rules.items()
        if isinstance(rule, Like)
    ]
    if riskiest := [name for name, rule in rules.items() if rule == "riskiest"]:
        sentences.append(f"A missing value gets the worst points in {', '.join(riskiest)}.")
    return " ".join(sentences)


def _mark(card: Scorecard, feature: Feature) -> str:
    if any(
        finding.is_suspect and finding.column == feature.name for finding in card.training.findings
    ):
        return "suspect"
    if not any(level.points for level in feature.levels):
        return "unused"
    return "reversed" if feature.standardized_weight < 0 else ""


def _strongest_first(card: Scorecard) -> list[Feature]:
    return sorted(card.features, key=lambda feature: -abs(feature.standardized_weight))


def _p_value_text(p_value: float | None) -> str:
    return "<0.0001" if p_value is not None and p_value < 1e-4 else figure(p_value)
