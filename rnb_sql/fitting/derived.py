"""What a derived column inherits from the columns that it is worked out from."""

from msgspec.structs import replace

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.scorecard.spec import Spec


def with_table_derived(spec: Spec, table: Table) -> Spec:
    """The spec with the table's derived columns, of which any over a protected one is protected.

    The spec names its columns as the table does.
    """
    for name, role in spec.roles.items():
        if name in table.derived:
            raise RnbError(f"{name!r} is derived, so it cannot be {role}. Add it to the data.")
    # The key and the exposure are known when a row is scored. The other roles are not.
    leaks = {
        table.actual(name): (name, role)
        for name, role in spec.roles.items()
        if name not in (spec.id, spec.exposure)
    }
    protected = set(map(table.find, spec.protected))
    inheriting = []
    for name in filter(table.find, table.derived):
        for column in table.reads(name) & leaks.keys():
            raw, role = leaks[column]
            raise RnbError(
                f"The derived column {name!r} reads {raw!r}, which is {role}. That would leak "
                "what a new row cannot know, so take it out."
            )
        if table.reads(name) & protected:
            inheriting.append(name)
    all_protected = tuple(dict.fromkeys([*spec.protected, *inheriting]))
    return replace(spec, derived=dict(table.derived), protected=all_protected)
