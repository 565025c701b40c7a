"""Writes a sample out as a `sources/*.py` file, and proves that file on the sample."""

import json
import math
import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platform_assets.ingestion.inbox.incoming import LocalFile
from platform_assets.ingestion.inference.columns import snake_case
from platform_assets.ingestion.inference.proposal import InferredColumn, ProposedMode, Sample
from platform_assets.ingestion.inference.sample import read_sample
from platform_assets.ingestion.readers.opening import suffix_of
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.discovery import discover
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.stage import stage

_IMPORTS = {"typing": ("Annotated", "Any"), "pydantic": ("AwareDatetime", "EmailStr", "Field")}
_DATED = r"(?:[-_ .]+(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|q[1-4])(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\b)"


@dataclass(frozen=True)
class Inferred:
    table_name: str
    code: str
    remarks: list[str]
    loads: bool


def infer(file: LocalFile, options: dict[str, Any], reserved: Collection[str]) -> Inferred:
    stem = file.name[: file.name.lower().rfind(suffix_of(file.path))]
    # What changes from one file to the next, a date or a number, becomes the wildcard.
    fixed = re.split(rf"[-_ .(]*\d|{_DATED}", stem, flags=re.IGNORECASE)[0]
    name = subject = re.sub(r"^[^a-z]+", "", snake_case(fixed or stem))[:50] or "data"
    if name.startswith("file_load") or name in reserved:
        name = f"my_{name}"
    pattern = re.sub(r"([*?\[])", r"[\1]", fixed or stem)
    pattern = re.sub(r"[0-9]+", "[0-9]*", pattern).removesuffix("*") + f"*{suffix_of(file.path)}"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        try:
            file.check_compression()
            sample = read_sample(file.path, options, subject, scratch)
        except FileError as error:
            return Inferred(name, "", [error.describe(file.name, "line")], loads=False)
        (scratch / "source.py").write_text(_code(sample, name, pattern, threshold=1), encoding="utf-8")
        staged = stage(discover(scratch)[0], file, "", scratch)
    code = _code(sample, name, pattern, math.ceil(100 * staged.rows_invalid / max(staged.rows_read, 1)) / 100)
    remarks = [*sample.mode.remarks, *filter(None, [staged.rejection]), *staged.error_messages]
    if staged.rows_invalid and staged.rows_invalid == staged.rows_read:
        remarks.append("No row of the sample loads. Check its delimiter and its header.")
        return Inferred(name, code, remarks, loads=False)
    if staged.rows_invalid:
        remarks.append("validation_error_threshold is set just high enough to let those rows go to the DLQ.")
    return Inferred(name, code, remarks, loads=not staged.rejection)


def _literal(text: object) -> str:
    if isinstance(text, bool) or text is None:
        return repr(text)
    return json.dumps(text, ensure_ascii=False) if str(text).isprintable() else repr(text)


def _line(column: InferredColumn) -> str:
    annotation, value = column.guess.annotation, ""
    if column.optional:
        annotation, value = f"{annotation} | None", " = None"
    if column.header != column.name:
        default = "default=None, " if column.optional else ""
        value = f" = Field({default}alias={_literal(column.header)})"
    comment = f"  # {' '.join(column.guess.comment.split())}" if column.guess.comment else ""
    return f"    {column.name}: {annotation}{value}{comment}\n"


def _mode_arguments(mode: ProposedMode) -> list[str]:
    if not mode.grain:
        return [f"append=True,  # {mode.comment}"]
    arguments = [f"grain={json.dumps(mode.grain)},  # {mode.comment}"]
    if mode.changes:
        arguments.append(f"changes={mode.changes},")
    return arguments


def _import_line(module: str, used: Collection[str]) -> str:
    names = [name for name in _IMPORTS[module] if name in used]
    return f"from {module} import {', '.join(names)}\n" if names else ""


def _imports(sample: Sample) -> str:
    # A type that a comment proposes is imported too, so that taking the advice is one edit.
    proposed = [re.findall("^would be (.*?), but", column.guess.comment) for column in sample.columns]
    used = set(re.findall(r"\w+", str([proposed, [column.guess.annotation for column in sample.columns]])))
    if any(column.header != column.name for column in sample.columns):
        used.add("Field")

    standard = ""
    if "dt" in used:
        standard += "import datetime as dt\n"
    if "Decimal" in used:
        standard += "from decimal import Decimal\n"
    standard += _import_line("typing", used)

    public = {"TableModel", *({"Money"} & used)}
    if sample.mode.changes:
        public.add(sample.mode.changes.partition("(")[0])
    if sample.kind.__module__ == Source.__module__:
        ours = f"from platform_assets import {', '.join(sorted({sample.kind.__name__, *public}))}\n"
    else:  # Declared beside its reader.
        ours = f"from platform_assets import {', '.join(sorted(public))}\n"
        ours += f"from {sample.kind.__module__} import {sample.kind.__name__}\n"
    return "\n".join(filter(None, [standard, _import_line("pydantic", used), ours]))


def _code(sample: Sample, name: str, pattern: str, threshold: float) -> str:
    imports = _imports(sample)
    model = name.title().replace("_", "") + "Row"
    body = "".join(map(_line, sample.columns))
    arguments = [
        f"file_pattern={_literal(pattern)},",
        f"source_model={model},",
        f"table_name={_literal(name)},",
        *_mode_arguments(sample.mode),
        *(f"{option}={_literal(value)}," for option, value in sample.options.items()),
        f"validation_error_threshold={threshold:g},  # the share of rows that may be bad, and wait in the DLQ",
    ]
    call = "".join(f"    {argument}\n" for argument in arguments)
    return f"{imports}\n\nclass {model}(TableModel):\n{body}\n\n{name.upper()} = {sample.kind.__name__}(\n{call})\n"
