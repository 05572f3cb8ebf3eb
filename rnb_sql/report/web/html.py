"""Render the templates in web/. Whatever they print is escaped, so users' text stays text."""

import base64
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2

from rnb_sql.evaluation.decision_names import decision_names
from rnb_sql.options import option
from rnb_sql.report import figures, segments
from rnb_sql.report.text import model as text
from rnb_sql.report.text import words
from rnb_sql.report.text.decisions import decision_rows, overruling
from rnb_sql.report.text.tables import figure
from rnb_sql.report.web.markup import breakable, markdown_html, themed_svg
from rnb_sql.scorecard.points_text import amount_text, points_text
from rnb_sql.scorecard.segments import feature_names
from rnb_sql.scorecard.version import model_version

_WEB = Path(__file__).parent


def render_html(template: str, /, **context: object) -> str:
    return _environment().get_template(f"{template}.html.j2").render(context)


def render_page(
    template: str, styles: Iterable[str], scripts: Iterable[str], /, **context: object
) -> str:
    """A whole page that holds these files of web/. Its scripts are joined into one module."""
    script = joined_files(scripts)
    # The page's security policy lets this script run, and no other.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return render_html(
        template, style=joined_files(styles), script=script, script_hash=script_hash, **context
    )


def joined_files(names: Iterable[str]) -> str:
    """The text of these files of web/, one after another."""
    return "\n".join((_WEB / name).read_text(encoding="utf-8") for name in names)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_WEB),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        baseline_text=text.baseline_text,
        decision_names=decision_names,
        outcome_text=text.outcome_text,
        points_text=points_text,
        size_heading=text.size_heading,
        size_text=text.size_text,
        rows_text=text.rows_text,
        sample_size_text=text.sample_size_text,
        estimated_rates_text=text.estimated_rates_text,
        missing_rules_text=text.missing_rules_text,
        vocabulary_text=words.vocabulary_text,
        word_rows=words.word_rows,
        words_header=words.WORDS_HEADER,
        decision_rows=decision_rows,
        overruling=overruling,
        option=option,
        rare_label=text.RARE_LABEL,
        weight_lines=figures.weight_lines,
        largest_levels=figures.largest_levels,
        smaller_levels=figures.smaller_levels,
        with_sides_named=figures.with_sides_named,
        abridged_groups=figures.abridged_groups,
        breakable=breakable,
        rule_text=figures.rule_text,
        model_version=model_version,
        feature_names=feature_names,
        segment_sentences=segments.segment_sentences,
        segments_grid=segments.segments_grid,
        side_by_side=segments.side_by_side,
        titled_cards=segments.titled_cards,
    )
    environment.filters.update(
        figure=lambda value, form="z.3f": figure(value, form).replace(
            "-", "–" if value is None else "−"
        ),
        minus=lambda shown: shown.replace("-", "−"),
        percent=lambda share: "–" if share is None else figures.share_text(share),
        amount=lambda amount: "–" if amount is None else amount_text(amount).replace("-", "−"),
        markdown=markdown_html,
        themed_svg=themed_svg,
        count=lambda rows: f"{rows:,.0f}",
    )
    return environment
