"""Say what is wrong with a spec in its own terms: which column, which key, and what it may be."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args, get_origin

import msgspec
from msgspec import inspect

from rnb_sql.errors import did_you_mean
from rnb_sql.options import option
from rnb_sql.scorecard.record import Record

_LONGEST_VALUE = 60  # characters that a message repeats
_HUGE = 1e9  # a limit this large only keeps out absurd numbers, so it is not worth saying
_NOUNS = {
    inspect.BoolType: "true or false",
    inspect.StrType: "text",
    inspect.DateType: "a date",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.DictType: "a table with a section for each column",
}


def first_problem(given: Mapping[str, Any], spec_type: type[Record]) -> str:
    """A sentence about the innermost value that keeps `given` from being a spec."""
    return _in_record(given, spec_type, "", spec_type)


def _refusal(value: object, annotation: Any) -> str | None:
    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        return str(error)
    return None


def _in_record(
    given: Mapping[str, Any], record: type[Record], section: str, spec_type: type[Record]
) -> str:
    annotations = {field.name: field.type for field in msgspec.structs.fields(record)}
    place = f"in [{section}], " if section else ""
    for key, value in given.items():
        if key not in annotations:
            hint = did_you_mean(str(key), annotations)
            if key in spec_type.__struct_fields__:
                hint = "It is a general key, which goes above the first section."
            return f"{place}there is no key {key!r}. {hint}"
        if not _refusal(value, annotations[key]):
            continue
        path = f"{section}.{key}" if section else key
        for inner_section, inner, inner_record in _sections(value, annotations[key], path):
            if not isinstance(inner, Mapping):
                keys = ", ".join(inner_record.__struct_fields__)
                return f"[{inner_section}] must be a table, not {_shown(inner)}. It takes {keys}."
            return _in_record(inner, inner_record, inner_section, spec_type)
        name = key if section else option(key)
        expected = _described(inspect.type_info(annotations[key]))
        return f"{place}{name} must be {expected}, not {_shown(value)}."
    return f"{place}{_refusal(given, record)}."  # the keys do not go together


def _sections(value: Any, annotation: Any, path: str) -> Iterator[tuple[str, Any, type[Record]]]:
    """The faulty sections within a key's value: the name, the content and the record of each."""
    records = filter(_is_record, (annotation, *get_args(annotation)))
    if (record := next(records, None)) is None:
        return
    sections = {}
    if get_origin(annotation) is tuple:
        if isinstance(value, list | tuple):
            sections = {f"{path} number {number}": each for number, each in enumerate(value, 1)}
    elif isinstance(value, Mapping):
        is_by_name = get_origin(annotation) is dict
        sections = (
            {f"{path}.{name}": value[name] for name in value} if is_by_name else {path: value}
        )
    yield from ((name, each, record) for name, each in sections.items() if _refusal(each, record))


def _is_record(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Record)


def _described(kind: inspect.Type) -> str:
    alternatives = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    kinds = [each for each in alternatives if not isinstance(each, inspect.NoneType)]
    phrases = []
    any_value = (inspect.BoolType, inspect.IntType, inspect.FloatType, inspect.StrType)
    if set(any_value) <= set(map(type, kinds)):
        phrases, kinds = ["a value"], [each for each in kinds if type(each) not in any_value]
    phrases += [phrase for each in kinds for phrase in _phrases(each)]
    return " or ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def _phrases(kind: inspect.Type) -> list[str]:
    match kind:
        case inspect.LiteralType():
            return [repr(word) for word in kind.values]
        case inspect.IntType() | inspect.FloatType():
            return [f"{_NOUNS[type(kind)]} {_limits(kind)}".rstrip()]
        case inspect.VarTupleType():
            size = f" of at most {kind.max_length}" if kind.max_length else ""
            article = "a non-empty" if kind.min_length else "a"
            return [f"{article} list{size} in which each is {_described(kind.item_type)}"]
        case inspect.TupleType():
            return [f"[{', '.join(map(_described, kind.item_types))}]"]
        case inspect.DictType(value_type=inspect.UnionType()):
            return ["a table of names, each with an expression in quotes"]
        case inspect.StructType():
            return ["{ " + ", ".join(f"{field.name} = ..." for field in kind.fields) + " }"]
    return [_NOUNS[type(kind)]]


def _limits(kind: inspect.IntType | inspect.FloatType) -> str:
    limits = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "at most": kind.le}
    said = [
        f"{words} {limit:g}"
        for words, limit in limits.items()
        if limit is not None and abs(limit) < _HUGE
    ]
    return f"that is {' and '.join(said)}" if said else ""


def _shown(value: object) -> str:
    text = repr(list(value) if isinstance(value, tuple) else value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
