"""The views as dbt models, with their descriptions and tests."""

import re
import secrets
from collections.abc import Sequence
from pathlib import Path

import msgspec

from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.sql.dialect import PLAIN_NAME, Dialect, Sql
from rnb_sql.sql.templates import render
from rnb_sql.warehouse.dbt_project import DbtProject
from rnb_sql.warehouse.script import WRITTEN_BY, check_size
from rnb_sql.warehouse.views import View

_CALL = re.compile(r"""(ref|source)\(\s*(['"])[\w.-]+\2\s*(,\s*(['"])[\w.-]+\4\s*)?\)""", re.ASCII)


class DbtModels:
    """Queries read `placeholder`, which becomes the ref or source once users' text is escaped."""

    def __init__(self, table: str, name: str | None) -> None:
        self.name = name or ("risk" if "(" in table else table.rpartition(".")[2])
        if re.fullmatch(r"\w+(\.\w+)?", table, re.ASCII):
            parts = table.split(".")
            table = f"{'ref' if len(parts) == 1 else 'source'}({', '.join(map(repr, parts))})"
        if not _CALL.fullmatch(table):
            raise RnbError(
                "For dbt, the table is a model's name, or source_name.table_name, "
                "or a ref() or source() call."
            )
        if not PLAIN_NAME.fullmatch(self.name):
            raise RnbError(f"For dbt, {option('name')} is a plain word: dbt chooses the schema.")
        self.placeholder = Sql(f"source_{secrets.token_hex(8)}")
        self._call = table

    def scoring_files(
        self,
        project: DbtProject,
        header: str,
        views: Sequence[View],
        self_check: Sql,
        feed_check: Sql,
    ) -> dict[Path, str]:
        """The text of each file for the three views and their two checks."""
        # Neither check reads the scores, so dbt would leave them out of a build that selects those.
        dependency = f"-- depends_on: {self._model('scores')}\n"
        self_check_test = self._jinja(header + dependency + self_check)
        feed_check_test = self._jinja(header + dependency + feed_check)
        feed_check_test += _graded_by_verdict(views[0].name.dialect)
        tests = {
            project.test(f"{self.name}_self_check"): self_check_test,
            project.test(f"{self.name}_feed_check"): feed_check_test,
        }
        models = self._model_files(project, header, views)
        schema = next(iter(models)).with_name("schema.yml")
        return {**models, **tests, schema: self._schema(views)}

    def drift_files(self, project: DbtProject, header: str, view: View) -> dict[Path, str]:
        """The text of each file for the drift view and its test."""
        alarms = render(view.name.dialect, "warehouse/drift_alarms", drift=self._model(view.kind))
        models = self._model_files(project, header, [view])
        return {
            **models,
            project.test(f"{self.name}_drift_alarms"): self._jinja(header + alarms),
            next(iter(models)).with_suffix(".yml"): self._schema([view]),
        }

    def _model(self, kind: str) -> Sql:
        """Stands for a ref to one of our own models."""
        return Sql(f"{self.placeholder}_{kind}")

    def _jinja(self, sql: str) -> str:
        """A file that dbt renders as this SQL, with tables in place of the placeholders."""
        text = re.sub(
            rf"{self.placeholder}_(\w+)", rf"{{{{ ref('{self.name}_\1') }}}}", _inert(f"{sql}\n")
        )
        return text.replace(self.placeholder, f"{{{{ {self._call} }}}}")

    def _model_files(
        self, project: DbtProject, header: str, views: Sequence[View]
    ) -> dict[Path, str]:
        files = {}
        for view in views:
            check_size(view.name.dialect, view.query, f"The model {view.name}", is_view=True)
            path = project.model(f"{self.name}_{view.kind}", self.name)
            files[path] = self._jinja(header + view.query)
        return files

    def _schema(self, views: Sequence[View]) -> str:
        models = [
            {
                "name": f"{self.name}_{view.kind}",
                "description": _inert(view.description),
                "columns": [_column(view, name) for name in view.columns],
            }
            for view in views
        ]
        body = msgspec.yaml.encode({"version": 2, "models": models}).decode()
        return f"# {WRITTEN_BY}. Do not edit it; generate it again.\n{body}"


def _graded_by_verdict(dialect: Dialect) -> str:
    """Settings under which a verdict of stop fails a test, and a verdict of warn only warns."""
    verdict = dialect.identifier("verdict")
    grade = f"COALESCE(MAX(CASE WHEN {verdict} = 'stop' THEN 2 ELSE 1 END), 0)"
    return (
        "-- For dbt, the result is 2 if any verdict is stop, and 1 if there are only warnings.\n"
        f"{{{{ config(fail_calc={grade!r}, error_if='>= 2', warn_if='>= 1') }}}}\n"
    )


def _column(view: View, name: str) -> dict[str, object]:
    entry: dict[str, object] = {"name": _inert(name), "description": _inert(view.columns[name])}
    if not (view.name.dialect.fold_names and PLAIN_NAME.fullmatch(name)):
        entry["quote"] = True  # dbt puts the name into its tests and its COMMENT statements
    # dbt 1.7 ignores the newer key, data_tests, while later versions read both.
    if view.kind == "scores" and name == view.key:
        entry["tests"] = ["not_null", "unique"]
    elif name in ("points", _never_null(view)):
        entry["tests"] = ["not_null"]
    return entry


def _never_null(view: View) -> str:
    """One prediction column. With an exposure, `prediction` is NULL where that is missing."""
    return "rate" if "rate" in view.predictions.numbers else view.predictions.headline


def _inert(text: str) -> str:
    """Text that dbt's Jinja gives back unchanged. A level could end a raw block."""
    return re.sub(r"[{\r]", lambda match: f"{{{{ {match[0]!r} }}}}", text)
