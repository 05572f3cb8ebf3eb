"""Where a dbt project keeps its models and tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rnb_sql.atomic import StrPath, write_text
from rnb_sql.errors import RnbError, refuse_connection_text
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.warehouse.script import WRITTEN_BY


class _Paths(msgspec.Struct, rename="kebab"):
    model_paths: tuple[str, ...] = ("models",)
    test_paths: tuple[str, ...] = ("tests",)


@dataclass(frozen=True)
class DbtProject:
    """A dbt project's folder, and the paths that its dbt_project.yml gives."""

    folder: Path
    paths: _Paths

    @classmethod
    def open(cls, folder: StrPath) -> "DbtProject":
        """A folder without a dbt_project.yml gets dbt's default paths."""
        refuse_connection_text(folder)
        settings = Path(folder, "dbt_project.yml")
        if not settings.is_file():
            notes.warning(
                "%s has no dbt_project.yml. Copy models/ and tests/ into your project.", folder
            )
            return cls(Path(folder), _Paths())
        try:
            return cls(Path(folder), msgspec.yaml.decode(settings.read_bytes(), type=_Paths))
        except (OSError, msgspec.DecodeError) as error:
            raise RnbError(
                f"Cannot read {settings}: {error}\n"
                f"Correct it, or give {option('folder')} an empty folder."
            ) from error

    def model(self, name: str, subfolder: str) -> Path:
        """Where the model of this name is, or else where it should go."""
        return self._place(self.paths.model_paths, "models", Path(subfolder, f"{name}.sql"))

    def test(self, name: str) -> Path:
        """Where the test of this name is, or else where it should go."""
        return self._place(self.paths.test_paths, "tests", Path(f"{name}.sql"))

    def write(self, files: Mapping[Path, str]) -> list[Path]:
        """Write all the files, or none if any is someone else's, and list them."""
        try:
            for path in files:
                if path.exists() and WRITTEN_BY.encode() not in path.read_bytes():
                    raise RnbError(
                        f"{path} exists and was not written by rnb-sql. "
                        f"Move it, or choose another {option('name')}."
                    )
            for path, text in files.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_text(path, text)
        except OSError as error:
            raise RnbError(f"Cannot write {error.filename}: {error.strerror}.") from error
        return list(files)

    def _place(self, roots: Sequence[str], usual: str, new: Path) -> Path:
        """dbt knows a file by its name alone, so one that was moved is written where it is now."""
        if not roots or any("{" in root for root in roots):
            raise RnbError(
                f"The dbt_project.yml in {self.folder} names no plain folder for its {usual}. "
                f"Give {option('folder')} an empty folder, and copy the files in."
            )
        existing = sorted(path for root in roots for path in (self.folder / root).rglob(new.name))
        if existing:
            return existing[0]
        chosen_root = usual if usual in roots else roots[0]
        return self.folder / chosen_root / new
