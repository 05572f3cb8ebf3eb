"""What a rollback restores: a model, its source and options, and its stored scores."""

from dataclasses import replace

from rnb_sql.engines.engine import Engine
from rnb_sql.errors import RnbError
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql.names import TableName, relation
from rnb_sql.warehouse.naming import is_same, quoted_text
from rnb_sql.warehouse.receipts import Receipt, receipts_name
from rnb_sql.warehouse.registry import Registry
from rnb_sql.warehouse.settings import Settings
from rnb_sql.warehouse.shift import held_version
from rnb_sql.warehouse.stored_scores import History, StoredScores
from rnb_sql.warehouse.versions import damaged_entry, matching_entries, previous_entry


def to_restore(
    registry: Registry, version: str | int | None
) -> tuple[Receipt, Scorecard, Settings]:
    """What a rollback deploys. The registry supplies a model and names, and never any SQL."""
    if not registry.receipts:
        raise RnbError(
            f"There is no {receipts_name(registry.stem)} to vouch for the entries of "
            f"{registry.name}, so nothing was changed. {by_hand('V')}"
        )
    if version is not None:
        known = {receipt.entry: receipt.model_version for receipt in registry.receipts}
        number = matching_entries(registry, known, version)[0]
        receipt = next(each for each in registry.receipts if each.entry == number)
    elif previous := previous_entry(registry):
        receipt = previous
    else:
        raise RnbError(
            f"{registry.name} has nothing from before model "
            f"{registry.receipts[-1].model_version}, so nothing was changed. "
            f"To go to another model that `rnb versions` lists, give {option('version')}."
        )
    entry = registry.intact(receipt)
    card = registry.card(entry) if entry else None
    if entry is None or card is None:
        raise damaged_entry(registry, receipt.entry)
    _check_source(registry, receipt)
    settings = replace(entry.settings, table=receipt.source_sql, where=receipt.where_sql or None)
    settings = _with_present_names(registry, settings)
    return receipt, card, _with_present_key(registry, card, settings)


def _with_present_names(registry: Registry, settings: Settings) -> Settings:
    """A column that was renamed in the source since is read as the present views read it."""
    present = registry.latest.settings if registry.latest else settings
    if present.table != settings.table or present.rename == settings.rename:
        return settings
    engine = registry.engine
    columns = {name.casefold() for name in engine.columns(relation(engine.dialect, settings.table))}
    # What still exists is read as before, since a wrong mapping may be why we are rolling back.
    rename = {
        theirs: ours for theirs, ours in settings.rename.items() if theirs.casefold() in columns
    }
    readable = columns | {ours.casefold() for ours in rename.values()}
    rename |= {
        theirs: ours for theirs, ours in present.rename.items() if ours.casefold() not in readable
    }
    return replace(settings, rename=rename)


def _with_present_key(registry: Registry, card: Scorecard, settings: Settings) -> Settings:
    """A model that had no key takes the present one, which other views and tables now rely on."""
    if settings.id or card.spec.id or not (latest := registry.latest):
        return settings
    present = registry.card(latest)
    key = latest.settings.id or (present.spec.id if present else None)
    if key is None:
        return settings
    # Without a key, its scores carried its inputs.
    return replace(settings, id=key, keep=tuple(dict.fromkeys([*card.binnings(), *settings.keep])))


def tables_to_restore(registry: Registry, restored: Receipt) -> tuple[list[str], list[str]]:
    """The materialized tables and the histories written since an entry, latest first.

    A table that has since been dropped, or filled by another deployment, is left as it is.
    """
    engine = registry.engine
    since = [each for each in reversed(registry.receipts) if each.entry >= restored.entry]
    versions = {receipt.model_version for receipt in registry.receipts}
    settings = []
    for receipt in since:
        if entry := registry.intact(receipt):
            settings.append(entry.settings)
        else:
            notes.warning(
                "Entry %s of %s is damaged, so a table that only it named is not restored.",
                receipt.entry,
                registry.name,
            )
    materialized = [
        name
        for name in _existing(engine, [each.materialize for each in settings])
        if held_version(engine, name) in {None, *versions}
    ]
    histories = _existing(engine, [each.history for each in settings])
    return list(map(quoted_text, materialized)), list(map(quoted_text, histories))


def without_unsuited_histories(tables: list[StoredScores]) -> list[StoredScores]:
    """A history that a later model began may have no place for the restored model's scores."""
    suited = []
    for table in tables:
        if isinstance(table, History) and not table.suits_the_model():
            notes.warning(
                "%s is left as it is, since it has another key or other predictions than the "
                "restored model.",
                table.name,
            )
        else:
            suited.append(table)
    return suited


def _existing(engine: Engine, texts: list[str | None]) -> list[TableName]:
    """Each table once, however it was spelled."""
    names: list[TableName] = []
    for text in filter(None, dict.fromkeys(texts)):
        name = TableName.parse(engine.dialect, text)
        is_new = not any(is_same(engine, name, other) for other in names)
        if is_new and engine.view_definition(name) is not None:
            names.append(name)
    return names


def _check_source(registry: Registry, receipt: Receipt) -> None:
    if not receipt.source_sql:
        raise RnbError(
            f"The source of entry {receipt.entry} held a password and was not kept, "
            f"so nothing was changed. {by_hand(receipt.model_version)}"
        )
    if (schema := registry.engine.current_schema()) != receipt.default_schema:
        raise RnbError(
            f"Entry {receipt.entry} was deployed with {receipt.default_schema} as the default "
            f"schema. This connection has {schema}, where its names may mean other tables, so "
            "nothing was changed. Connect with the same default schema."
        )


def by_hand(version: str) -> str:
    """How to go back to a model where a rollback cannot."""
    choice = option("version", version)
    return f"Get the model's file with `rnb versions` and {choice}, and deploy that."
