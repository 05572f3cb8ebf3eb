"""Users' text and drawn charts, made fit for a page."""

import re

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from rnb_sql.report.charts.canvas import CSS_NAMES, RIGHT_TO_LEFT, Chart

_TOP_HEADING = 3  # the page's own title and sections take the two above
_STYLE_COLOUR = re.compile(r"\b(fill|stroke): (#[0-9a-f]{6})")


def breakable(text: object) -> Markup:
    """Escaped text, in which a long name may break after an underscore.

    Words in a right-to-left script are set apart, or they would reorder the figures beside them.
    """
    isolated = RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(escape(str(text))))
    return Markup(isolated.replace("_", "_<wbr>"))


def themed_svg(chart: Chart) -> Markup:
    """The chart with the page's colours in place of its own, so that it follows the dark theme."""

    def themed(colour: re.Match[str]) -> str:
        name = CSS_NAMES.get(colour[2])
        return f"{colour[1]}: var(--{name})" if name else colour[0]

    # Only within tags, since a level's name could look like a style.
    return Markup(re.sub("<[^>]*>", lambda tag: _STYLE_COLOUR.sub(themed, tag[0]), chart.svg()))


def markdown_html(text: str) -> Markup:
    """Headings, lists, tables, emphasis and code. HTML, links and pictures stay as typed."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.disable(["link", "autolink", "image", "reference", "entity"])
    tokens = parser.parse(text)
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    highest = min((int(token.tag[1]) for token in headings), default=1)
    for token in headings:
        token.tag = f"h{min(int(token.tag[1]) - highest + _TOP_HEADING, 6)}"
    for token in tokens:
        if token.nesting == 1 and token.block:
            token.attrSet("dir", "auto")  # each block runs the way of its own script
    return Markup(parser.renderer.render(tokens, parser.options, {}))
