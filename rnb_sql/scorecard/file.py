"""The model file: versioned JSON that carries a hash of its own content."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from rnb_sql.atomic import StrPath, write_text
from rnb_sql.errors import RnbError
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.card import InheritedVersion, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.migrations import FORMAT_VERSION, migrated
from rnb_sql.scorecard.outcome_options import check_options_suit
from rnb_sql.scorecard.record import Record
from rnb_sql.scorecard.segments import SegmentedCard
from rnb_sql.scorecard.version import content_hash, model_version, scoring_hash


class _Header(msgspec.Struct):
    format_version: int


class _ModelFile(Record, frozen=True, kw_only=True):
    format_version: int
    model_version: str
    checksum: str | None = None  # in format 1, the model's version is its checksum
    scorecard: dict[str, Any]


def save(card: Scorecard, path: StrPath) -> None:
    """Write the file whole, or not at all."""
    write_text(path, to_text(card))


def to_text(card: Scorecard) -> str:
    """The content of the model's file."""
    fields = _with_every_field(card)
    stored = _ModelFile(
        format_version=FORMAT_VERSION,
        model_version=model_version(card),
        checksum=content_hash(fields),
        scorecard=fields,
    )
    content = msgspec.json.format(msgspec.json.encode(stored))
    if len(content) > limits.FILE_BYTES:
        raise RnbError(
            f"The model is over the limit of {limits.FILE_BYTES >> 20} MB. "
            "Exclude its many-level columns."
        )
    return content.decode() + "\n"


def load(path: StrPath) -> Scorecard:
    """The model in a file of any format so far, if it is as it was saved."""
    try:
        return from_text(limits.read_text(path), path)
    except OSError as error:
        raise RnbError(f"Cannot read the model {path}: {error.strerror}.") from error
    except ValueError as error:
        raise _not_a_model(path, error) from error


def from_text(content: str, path: StrPath) -> Scorecard:
    """The model in a file's content. Messages call it `path`."""
    try:
        version = msgspec.json.decode(content, type=_Header).format_version
        if not 1 <= version <= FORMAT_VERSION:
            raise RnbError(
                f"{path} has format version {version}, and this release reads versions 1 to "
                f"{FORMAT_VERSION}. Upgrade rnb-sql to open a newer model."
            )
        return _checked(msgspec.json.decode(content, type=_ModelFile), path)
    except msgspec.ValidationError as error:
        raise RnbError(f"{path} is not a valid model file: {error}.") from error
    except (ValueError, RecursionError) as error:
        raise _not_a_model(path, error) from error


def _not_a_model(path: StrPath, error: Exception) -> RnbError:
    return RnbError(f"{path} is not a model file, or is cut short: {error}.")


def _checked(stored: _ModelFile, path: StrPath) -> Scorecard:
    """The file's scorecard in the current format, once it is known to be as it was saved."""
    is_format_1 = stored.format_version == 1
    is_intact = content_hash(stored.scorecard) == (
        stored.model_version if is_format_1 else stored.checksum
    )
    # A migration may assume that its input is valid.
    if not is_intact and stored.format_version < FORMAT_VERSION:
        raise _edited(path)
    try:
        fields = migrated(stored.scorecard, stored.format_version)
        card = msgspec.convert(fields, _record_for(fields))
    except msgspec.ValidationError as error:
        if is_intact and "unknown field" in str(error):
            raise RnbError(
                f"{path} has a field that this release does not know ({error}). "
                "Upgrade rnb-sql to open a newer model."
            ) from error
        raise
    except (AttributeError, KeyError, TypeError) as error:
        raise RnbError(
            f"{path} is not a valid model file: it lacks a part of its format ({error})."
        ) from error
    if is_format_1:
        card = replace(
            card, inherited_version=InheritedVersion(stored.model_version, scoring_hash(card))
        )
    if not is_intact or model_version(card) != stored.model_version:
        raise _edited(path)
    check_options_suit(card.spec)
    _check_word_columns(card, path)
    return card


def _check_word_columns(card: Scorecard, path: StrPath) -> None:
    for name, binning in card.binnings().items():
        if (name in card.spec.word_columns) != (binning.words is not None):
            raise RnbError(
                f"{path} is not a valid model file: its spec and its bins disagree on whether "
                f"{name!r} is a column of words."
            )


def _record_for(fields: dict[str, Any]) -> type[Scorecard]:
    if "segmentation" in fields:
        return SegmentedCard
    return ClassesCard if "later_classes" in fields else Scorecard


def _with_every_field(value: Any) -> Any:
    """Plain data with the defaults written out, so that a later default cannot change a file."""
    if isinstance(value, msgspec.Struct):
        config = value.__struct_config__
        tag = {config.tag_field: config.tag} if config.tag_field else {}
        return tag | {name: _with_every_field(item) for name, item in asdict(value).items()}
    if isinstance(value, dict):
        return {key: _with_every_field(item) for key, item in value.items()}
    return [_with_every_field(item) for item in value] if isinstance(value, tuple) else value


def _edited(path: StrPath) -> RnbError:
    return RnbError(
        f"{path} was edited after it was saved: its content does not match its hash. "
        "Restore the original. To change points, edit the card that `rnb show MODEL -o card.xlsx` "
        "writes, and run `rnb import card.xlsx -o edited.json`. "
        "To change bins, edit the output of `rnb show MODEL --spec` and fit again."
    )
