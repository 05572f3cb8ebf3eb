"""How a model's columns came to be chosen."""

from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.history import Remedies


def columns_sentence(card: Scorecard) -> str:
    """What is known of how the features were chosen, beyond the fit's list of decisions."""
    history, spec = card.training.history, card.spec
    if history.imported:
        return "The features are those of the card."
    remedies = history.remedies or Remedies()
    is_mitigated = (
        remedies.search or remedies.reweighing or remedies.balancing or remedies.relabelled_by
    )
    if history.refits_of_points or is_mitigated:
        return (
            "The model was fitted again from an earlier one, and started from that model's columns "
            "unless its spec chose anew. The earlier fit may have tried others."
        )
    if spec.features:
        return "The columns to try were named in advance."
    if card.training.left_out or spec.exclude or spec.protected:
        return ""
    return "No column was left out."
