"""Whether rows can be shown to be none of those that a model was fitted on."""

from dataclasses import replace

from rnb_sql.engines.table import Table
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql.disjoint import are_disjoint

_NO_NAMES = ("the frame", "the relation", "the query", "standard input")


def is_apart_from_training(card: Scorecard, table: Table) -> bool:
    """Whether the table's filter rules out that of training, as a later window of dates does.

    The filter in a model file is only read, and never run.
    """
    if not card.training.where or not table.filter_text:
        return False
    return are_disjoint(table.dialect, card.training.where, table.filter_text)


def may_hold_training_rows(card: Scorecard, table: Table) -> bool:
    """Whether the table has the name of the training data, and no filter that rules it out."""
    return table.name == card.training.source and not is_apart_from_training(card, table)


def names_no_source(card: Scorecard) -> bool:
    """Whether it was fitted on all of something like a frame, whose name any other shares."""
    training = card.training
    return training.source in _NO_NAMES and not (training.where or training.history.validation)


def described_as(part: Table, condition: str) -> Table:
    """A part of a table, with the condition that chose it joined to the filter on record."""
    earlier = part.filter_text
    return replace(part, filter_text=f"({earlier}) AND ({condition})" if earlier else condition)
