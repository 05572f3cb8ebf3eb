"""The files of SAS, SPSS, Stata and Weka, as cells of text."""

from collections.abc import Iterator, Sequence

from rnb_sql.data.files.cells import Cells, CsvFile, csv_cells, require_same_columns
from rnb_sql.data.files.paths import File
from rnb_sql.data.files.request import Request
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.errors import RnbError
from rnb_sql.lazy import arff, pd, pyreadstat
from rnb_sql.scorecard.values import NUMERIC, level_text

_CELLS_AT_A_TIME = 2_000_000


def statistical_cells(engine: DuckEngine, files: Sequence[File], request: Request) -> Cells:
    """Each file is copied to a scratch CSV, a part at a time."""
    names: list[str] = []
    copies: list[CsvFile] = []
    for file in files:
        path = engine.scratch.path(".csv")
        headings: list[str] = []
        with path.open("w", encoding="utf-8", newline="") as copy:
            for part in _parts(file, request):
                header = False if headings else [str(place) for place in range(part.shape[1])]
                headings = list(part.columns)
                # Whole numbers lose the ".0" that these formats give them.
                part.convert_dtypes().to_csv(
                    copy, index=False, header=header, lineterminator="\r\n"
                )
        if not headings:
            raise RnbError(f"{file.name} has no rows.")
        file_names = request.distinct_names(headings, file.name)
        wanted = request.wanted(dict.fromkeys([*file_names, *file.partition]))
        names = names or wanted
        require_same_columns(files[0].name, names, file.name, wanted)
        copies.append(CsvFile(path, file_names, file.partition))
    return Cells(
        csv_cells(copies, names), names, lambda _name, _value: files[0].name, ".", is_settled=True
    )


def _parts(file: File, request: Request) -> Iterator["pd.DataFrame"]:
    try:
        if file.format == "ARFF":
            yield _arff(file, request)
        else:
            yield from _labelled_parts(file, request)
    except RnbError:
        raise
    except Exception as error:  # the libraries raise many kinds for a damaged file
        raise RnbError(
            f"Cannot read {file.name} as {file.format}: {error}. Save the table as CSV."
        ) from error


def _labelled_parts(file: File, request: Request) -> Iterator["pd.DataFrame"]:
    """Codes become their labels, unless only some have one, as with an age of 99 for "refused"."""
    readers = {
        "SAS": pyreadstat.read_sas7bdat,
        "SAS transport": pyreadstat.read_xport,
        "SPSS": pyreadstat.read_sav,
        "Stata": pyreadstat.read_dta,
    }
    read, encoding = readers[file.format], request.options.get("encoding")
    _, about = read(file.path, metadataonly=True, encoding=encoding)
    singles = {
        name: "float32" for name, kind in about.readstat_variable_types.items() if kind == "float"
    }
    rows_at_a_time = _CELLS_AT_A_TIME // about.number_columns
    labels = None
    for part, _ in pyreadstat.read_file_in_chunks(
        read, file.path, rows_at_a_time, encoding=encoding
    ):
        if labels is None:
            labels = {
                name: label_of
                for name, label_of in about.variable_value_labels.items()
                if _is_category(name, part[name].dropna().isin(label_of).all(), request)
            }
        part = part.astype(singles)
        for name, label_of in labels.items():
            part[name] = part[name].map(label_of).astype(object).fillna(part[name].map(level_text))
        yield part


def _is_category(name: str, is_all_labelled: bool, request: Request) -> bool:
    if expected := request.expects(name):
        return expected not in NUMERIC
    return is_all_labelled and not request.is_key(name)


def _arff(file: File, request: Request) -> "pd.DataFrame":
    with file.text(request.options.get("encoding")) as text:
        records, about = arff.loadarff(text)
    frame = pd.DataFrame(records)
    for name, kind in zip(about.names(), about.types()):
        if kind == "nominal":
            frame[name] = frame[name].str.decode("ascii").replace("?", None)
    return frame
