"""Writing a model as a card, and making a model of one."""

from collections.abc import Mapping
from typing import Any

from rnb_sql.api.opening import open_for_model
from rnb_sql.atomic import StrPath, replacing
from rnb_sql.cards import importing
from rnb_sql.cards.draft import CardError
from rnb_sql.cards.grid import checked_points
from rnb_sql.cards.peers import Hints
from rnb_sql.cards.reading import card_name, read_card
from rnb_sql.cards.writing import card_bytes, card_format
from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.report.text.model import summary_text
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import require_single_card
from rnb_sql.scorecard.values import parse_number
from rnb_sql.scorecard.words import refuse_words

_SPEC_KEYS = ("target", "positive", "id", "weight", "frequency")
_SCALE_KEYS = ("points_to_double", "base_score", "base_odds")


def write_card(card: Scorecard, path: StrPath, format: str | None) -> None:
    """The file is written whole or not at all."""
    require_single_card(card, "A card file")
    refuse_words(card.vocabularies(), "A card file")
    content = card_bytes(card, card_format(path, format), summary_text(card).splitlines())
    with replacing(path) as draft:
        draft.write_bytes(content)


def import_card(arguments: Mapping[str, Any]) -> Scorecard:
    """From the arguments of `rnb_sql.import_card` (its `locals()`)."""
    card, data, options = arguments["card"], arguments["data"], arguments["options"]
    hints = Hints.of(arguments["special"], arguments["initial_score"], arguments["printed_cuts"])
    given = _spec_keys(arguments)
    for key, value in options.items():
        if data is None and value is not None:
            raise RnbError(f"{option(key)} needs {option('data')}.")
    name = card_name(card)
    try:
        if (initial := hints.initial_score) is not None:
            checked_points(parse_number(str(initial)), str(initial), option("initial_score"))
        draft = read_card(card, hints)
        assembled = importing.assembled(draft, name, given, has_data=data is not None)
        if data is None:
            return importing.without_data(assembled, draft)
        with open_for_model(assembled.card, data, **options) as table:
            table.require(filter(None, map(given.get, ("id", "weight", "frequency"))))
            return importing.with_data(assembled, draft, table)
    except CardError as error:
        raise RnbError(f"Cannot import {name}: {error}") from error


def _spec_keys(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the caller gave."""
    given = {key: arguments[key] for key in _SPEC_KEYS if arguments[key] is not None}
    if arguments["favourable"]:
        given["favourable"] = True
    if scale := {key: arguments[key] for key in _SCALE_KEYS if arguments[key] is not None}:
        if len(scale) < len(_SCALE_KEYS):
            raise RnbError(f"{', '.join(map(option, _SCALE_KEYS))} go together.")
        given["scale"] = scale
    return given
