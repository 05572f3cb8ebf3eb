"""Our own card as rows of cells: a row for each level, and a row for each setting."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, TypeVar

import msgspec

from rnb_sql.cards.draft import Bin, CardError, Draft, Line
from rnb_sql.cards.grid import MAX_POINTS, Row
from rnb_sql.cards.notation import (
    as_json,
    bins_of,
    level_cell,
    read_json,
    read_level,
    read_text,
    text_cell,
)
from rnb_sql.cards.settings import FeatureSettings, Settings, feature_settings, settings_of
from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.scorecard.card import Feature, Scale, Scorecard
from rnb_sql.scorecard.values import number_text, parse_number

T = TypeVar("T", bound=msgspec.Struct)
Cells = dict[str, str | float | None]

LEVEL_HEADINGS = ("feature", "level", "points", "rows", "outcome_rate", "exported")
SETTING_HEADINGS = ("feature", "setting", "value")
INITIAL_SCORE = "(initial score)"
MAX_CELL = 32_000  # characters, a little under Excel's limit
_PIECE = MAX_CELL // 8  # characters that fit in a cell however they are escaped
_SAFE_DIGITS = 9  # that a spreadsheet keeps of a number when it saves a CSV file
_WAS = "was "  # makes text of the exported points, so that they keep every digit
_RANGE_END = re.compile(r"(?<![\d.])[\d.]++(?=\s*[,)\]])")


def level_rows(card: Scorecard) -> list[Cells]:
    """The initial score, and then each feature's levels."""
    rows = [{"feature": INITIAL_SCORE, **_points(card.initial_score)}]
    for feature in card.features:
        rows += feature_rows(feature, card.has_counts)
    return rows


def feature_rows(feature: Feature, has_counts: bool) -> Iterator[Cells]:
    """Each level, then the unseen values, then any values that overflow their level's cell."""
    name, overflow = text_cell(feature.name), []
    for bins, level in zip(product(*map(bins_of, feature.binnings)), feature.levels):
        if len(bins) == 1 and len(level_cell(bins)) > MAX_CELL:
            first, *rest = _in_pieces(bins[0])
            bins = (first,)
            overflow += rest
        counts = {"rows": level.rows, "outcome_rate": level.outcome_rate} if has_counts else {}
        yield {"feature": name, "level": level_cell(bins), **_points(level.points), **counts}
    unseen = {"feature": name, "level": level_cell(()), **_points(feature.unseen_points)}
    yield {**unseen, "rows": feature.rare_rows if has_counts else None}
    for more in overflow:
        yield {"feature": name, "level": level_cell((more,))}


def _points(points: float) -> Cells:
    return {"points": points, "exported": _WAS + number_text(points)}


def _in_pieces(bin: Bin) -> list[Bin]:
    pieces: list[list[str]] = [[]]
    length = 0
    for value in bin.values:
        if length > _PIECE:
            pieces.append([])
            length = 0
        pieces[-1].append(value)
        length += len(value) + len('"", ')
    more = [Bin(values=tuple(piece), joins=bin.values[0]) for piece in pieces[1:]]
    return [replace(bin, values=tuple(pieces[0])), *more]


def setting_rows(card: Scorecard) -> list[Cells]:
    """Each feature's settings, and then the model's."""
    rows: list[Cells] = []
    for feature in card.features:
        name = text_cell(feature.name)
        rows += [{"feature": name, **row} for row in _setting_rows(feature_settings(feature))]
    return [*rows, *_setting_rows(settings_of(card))]


def _setting_rows(settings: msgspec.Struct) -> Iterator[Cells]:
    for name, value in msgspec.to_builtins(settings).items():
        cell = _value_cell(value)
        if len(cell) <= MAX_CELL:
            yield {"setting": name, "value": cell}
            continue
        for number, start in enumerate(range(0, len(cell), _PIECE), 1):
            yield {"setting": f"{name} part {number}", "value": as_json(cell[start:][:_PIECE])}


def _value_cell(value: object) -> str:
    if isinstance(value, str):
        return text_cell(value)
    if isinstance(value, float) and round(value, _SAFE_DIGITS // 2) != value:
        return as_json(repr(value))
    return as_json(value)


def check_cells(rows: Sequence[Cells]) -> None:
    """Refuse what a spreadsheet would cut short."""
    for row in rows:
        if any(isinstance(cell, str) and len(cell) > MAX_CELL for cell in row.values()):
            raise RnbError(
                f"A level of {str(row.get('feature'))[:60]} needs more than the {MAX_CELL:,} "
                "characters that a spreadsheet's cell holds. Write PMML, or keep the model file."
            )


def read_table(rows: Sequence[Row], format: str) -> Draft:
    """A card in our layout. One that was typed from scratch needs no settings."""
    draft = Draft(format)
    settings: dict[str, list[Row]] = {}
    for row in rows:
        if row["setting"] and row["level"]:
            raise CardError(row.place, "it has both a level and a setting. Give each its own row.")
        if row["setting"]:
            settings.setdefault(read_text(row["feature"], row.place), []).append(row)
        elif row["feature"] != INITIAL_SCORE:
            draft.lines.append(_line(row))
        elif draft.initial_score is None:
            draft.initial_score, draft.exported_initial_score = _exact_points(row)
        else:
            raise CardError(row.place, "the initial score is given twice.")
    if of_model := settings.pop("", None):
        draft.settings = _settings(of_model, Settings)
        draft.scale = draft.settings.scale
        _check_scale(draft.scale)
    elif any(line.exported is not None for line in draft.lines):
        raise CardError(
            None,
            "it has lost its settings, which hold the model's scale, threshold and rules. "
            "Import the whole workbook or file.",
        )
    if draft.settings and draft.initial_score is None:
        raise CardError(None, f"it has lost its row for the {INITIAL_SCORE}.")
    _check_features_exist(settings, draft)
    draft.features = {
        name: _settings(of_feature, FeatureSettings) for name, of_feature in settings.items()
    }
    return draft


def _check_scale(scale: Scale) -> None:
    if not 1 / MAX_POINTS <= abs(scale.factor) <= MAX_POINTS or abs(scale.offset) > MAX_POINTS:
        raise CardError(
            None, "its scale needs a factor from 1e-9 to 1e9 in size, and an offset within ±1e9."
        )


def _check_features_exist(settings: Mapping[str, Sequence[Row]], draft: Draft) -> None:
    """Under a misspelled name, a setting would be passed over. A removed feature's may stay."""
    names = dict.fromkeys(line.feature for line in draft.lines)
    exported = draft.settings.checksums.features if draft.settings else {}
    for name, (row, *_) in settings.items():
        if name not in names and name not in exported:
            hint = did_you_mean(name, names)
            raise CardError(row.place, f"it is a setting of {name!r}, which has no levels. {hint}")


def _line(row: Row) -> Line:
    name = read_text(row["feature"], row.place)
    if not name:
        raise CardError(row.place, "it names no feature.")
    bins = read_level(row["level"], row.place)
    if any(bin.span for bin in bins):
        for end in _RANGE_END.findall(row["level"]):
            row.check_unambiguous(end)
    if any(bin.joins is not None for bin in bins):
        if row["points"] or len(bins) > 1:
            raise CardError(row.place, "it continues another level, whose points it shares.")
        return Line(row.place, name, bins, 0.0)
    points, exported = _exact_points(row)
    return Line(row.place, name, bins, points, row.count("rows"), exported)


def _exact_points(row: Row) -> tuple[float, float | None]:
    """The points and the exported points. Digits that a spreadsheet dropped are no edit."""
    points, exported = row.points(), parse_number(row["exported"].removeprefix(_WAS))
    if exported is None:
        return points, None
    tolerance = 10.0 ** (1 - _SAFE_DIGITS)
    is_same = math.isclose(points, exported, rel_tol=tolerance, abs_tol=tolerance)
    return float(exported if is_same else points), float(exported)


def _settings(rows: Sequence[Row], kind: type[T]) -> T:
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    values: dict[str, Any] = {}
    for name, row in _joined(rows).items():
        if name not in types:
            raise CardError(row.place, f"there is no setting {name!r}. {did_you_mean(name, types)}")
        value: object = row["value"] or None
        if row["value"].startswith(("{", "[", '"')):
            value = read_json(row["value"], row.place)
        elif name in ("threshold", "baseline", "intercept"):
            value = row["value"].replace(",", ".") or None
        try:
            values[name] = msgspec.convert(value, types[name], strict=False)
        except msgspec.ValidationError as error:
            raise CardError(row.place, f"the setting {name} is not valid: {error}.") from error
        if isinstance(values[name], float) and not abs(values[name]) <= MAX_POINTS:
            raise CardError(row.place, f"the setting {name} must be a number within ±1e9.")
    for field in msgspec.structs.fields(kind):
        if field.required and field.name not in values:
            raise CardError(None, f"it has lost the setting {field.name}, or is cut short.")
    return kind(**values)


def _joined(rows: Sequence[Row]) -> dict[str, Row]:
    """A row for each setting, with the parts of a long one put together."""
    whole: dict[str, Row] = {}
    parts: dict[str, list[tuple[int, str]]] = {}
    for row in rows:
        name = row["setting"].lower()
        if match := re.fullmatch(r"(\w+) part (\d{1,6})", name):
            whole.setdefault(match[1], row)
            parts.setdefault(match[1], []).append(
                (int(match[2]), read_text(row["value"], row.place))
            )
        elif whole.setdefault(name, row) is not row:
            raise CardError(row.place, f"the setting {name} is also in {whole[name].place}.")
    for name, pieces in parts.items():
        whole[name] = Row(whole[name].place, {"value": "".join(text for _, text in sorted(pieces))})
    return whole
