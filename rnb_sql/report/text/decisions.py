"""What a fit decided about the columns, and how to overrule it."""

from rnb_sql.options import option
from rnb_sql.report.text.tables import text_table
from rnb_sql.scorecard.card import Finding, FindingKind, LeftOut, LeftOutKind, Scorecard
from rnb_sql.scorecard.segments import SegmentedCard
from rnb_sql.scorecard.words import MAY_BE_WORDS

_MAX_APART = 4  # columns that were left out for one reason and still get a row each


def decisions_text(card: Scorecard) -> str:
    """One table of all that the fit decided about the columns. It is empty if there is nothing."""
    rows = decision_rows(card)
    if not rows:
        return ""
    table = text_table(("Decision", "To overrule it"), rows, (0, 1), longest=110)
    return f"{table}\n{overruling()}"


def decision_rows(card: Scorecard) -> list[tuple[str, str]]:
    """Each decision, and how to overrule it. Many columns left out for one reason share a row."""
    if isinstance(card, SegmentedCard):
        return _decisions_by_segment(card)
    rows = [(f"{finding.text}.", _to_overrule(finding)) for finding in card.training.findings]
    if key := card.training.repeated_key:
        decision = f"Took the rows that share their {key} for one case, not for new evidence."
        rows.append((decision, option("exclude", key)))
    left_out: dict[tuple[str, str], list[str]] = {}
    for each in card.training.left_out:
        left_out.setdefault((each.reason, _to_include(each)), []).append(each.column)
    for (reason, overrule), names in left_out.items():
        subjects = names if len(names) <= _MAX_APART else [", ".join(names)]
        rows += [(f"Left out {subject}: {reason}.", overrule) for subject in subjects]
    return rows


def overruling() -> str:
    """How to ask for a column that the fit left out."""
    return (
        f"To ask for a column, list it in {option('features')} or give it a [columns.NAME] section "
        "in a spec, where keys go too."
    )


def _decisions_by_segment(card: SegmentedCard) -> list[tuple[str, str]]:
    """Each decision once, with the cards that it was made for unless that is all of them."""
    cards_of_row: dict[tuple[str, str], list[str]] = {}
    for name, segment_card in card.cards.items():
        for row in decision_rows(segment_card):
            cards_of_row.setdefault(row, []).append(name)
    return [
        (text if len(names) == len(card.cards) else f"For {', '.join(names)}: {text}", overrule)
        for (text, overrule), names in cards_of_row.items()
    ]


def _to_overrule(finding: Finding) -> str:
    remedies: dict[FindingKind, str] = {
        "text_as_number": 'kind = "category"',
        "number_as_category": 'kind = "number"',
        "words_among_numbers": "recode it in a SELECT",
        "special_codes": "special = []",
        "similar_spellings": "groups",
        "rare_values": "min_people = 1",
        "proxy_with_points": "proxy_points = false",
        "proxy_without_points": "proxy_points = true",
        "needs_per_bin": option("method", "per-bin"),
        "sparse_levels": option("new_bins", True),
        "suspect": option("exclude", finding.column),
        "words_as_codes": 'separator = ""',
        "copied_rows": f"remove them, or {option('id')}",
        "derived": "exclude what it reads" if finding.column else "",
    }
    return remedies.get(finding.kind, "")


def _to_include(left_out: LeftOut) -> str:
    if left_out.reason in MAY_BE_WORDS:
        return 'kind = "words"'
    remedies: dict[LeftOutKind, str] = {
        "unsuitable": "ask for it",
        "no_points": "ask for it",
        "needs_per_bin": option("method", "per-bin"),
        "not_selected": f"no {option('select')}",
    }
    return remedies.get(left_out.kind, "")
