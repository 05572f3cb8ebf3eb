"""What a model's decisions are called, wherever a person reads one."""

from rnb_sql.scorecard.spec import Spec


def decision_names(spec: Spec) -> tuple[str, str]:
    """The names of decision 0 and of decision 1. Neither default can be taken for the other."""
    if spec.decisions:
        return spec.decisions.below, spec.decisions.above
    if spec.favourable:
        return "Does not qualify", "Qualifies"
    return "Not flagged", "Flagged as high risk"
