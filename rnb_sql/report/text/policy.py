"""A policy and its trade-off, for a terminal."""

from rnb_sql.policy.results import Policy, TradeOff, rows_in_words
from rnb_sql.report.metrics import METRICS
from rnb_sql.report.text.evaluation import Paragraph, paragraphs
from rnb_sql.report.text.grades import scores_text
from rnb_sql.report.text.tables import figure, text_table


def policy_text(policy: Policy) -> str:
    """What the words mean, the trade-off with the chosen row marked, and any grades."""
    bad = "does not have" if policy.favourable else "has"
    better = "higher" if policy.higher_is_better else "lower"
    parts: list[Paragraph] = [
        [
            *policy.remarks,
            f"A row is bad if it {bad} the outcome ({policy.outcome}). A {better} score is better.",
        ],
        _trade_off(policy),
    ]
    if policy.chosen:
        parts.append(_choice(policy, policy.chosen))
    if policy.grades:
        parts += [
            [f"Grades, the best first. The rates are those of {policy.outcome}:"],
            _grades(policy),
        ]
    return paragraphs(*parts)


def _approved_scores(policy: Policy, line: TradeOff) -> str:
    return f"{line.cut_score:z.15g} or {'more' if policy.higher_is_better else 'less'}"


def _trade_off(policy: Policy) -> str:
    lines = policy.trade_off
    columns = {
        "Approve a score of": [_approved_scores(policy, line) for line in lines],
        "Approved": [f"{line.approval_rate:.2%}" for line in lines],
        "Weight" if policy.weighted else "Rows": [
            METRICS["weight"].text(line.approved) for line in lines
        ],
        "Bad, if approved": [figure(line.bad_rate, ".2%") for line in lines],
        "Bad, if declined": [figure(line.declined_bad_rate, ".2%") for line in lines],
        "Profit": [figure(line.profit, "z,.2f") for line in lines],
        "": ["<- chosen" if line.is_chosen else "" for line in lines],
    }
    shown = {heading: cells for heading, cells in columns.items() if set(cells) - {"-", ""}}
    return text_table(list(shown), zip(*shown.values()), left=())


def _choice(policy: Policy, chosen: TradeOff) -> list[str]:
    approved, declined = (1, 0) if policy.favourable else (0, 1)
    return [
        f"The cut-off was chosen {policy.goal}.",
        f"A score of {_approved_scores(policy, chosen)} is approved. That is "
        f"{chosen.approval_rate:.2%} of {rows_in_words(policy)}, and "
        f"{figure(chosen.bad_rate, '.2%')} of those are bad.",
        f"In the scores, decision is {approved} for approved and {declined} for declined.",
    ]


def _grades(policy: Policy) -> str:
    rows = [
        (
            line.grade,
            scores_text(line.min_score, line.max_score),
            f"{line.max_probability:.3%}",
            f"{line.share:.2%}",
            f"{line.expected_rate:.3%}",
            figure(line.outcome_rate, ".3%"),
        )
        for line in policy.grades
    ]
    share = "Share of weight" if policy.weighted else "Share of rows"
    header = ("Grade", "Scores", "Probability up to", share, "Expected rate", "Observed rate")
    return text_table(header, rows)
