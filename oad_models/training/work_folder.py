"""The folder of a run's caches and checkpoints, which only the same settings may resume from."""

from __future__ import annotations

import logging
import os
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Iterator

from oad_models import bundle
from oad_models.errors import OadError
from oad_models.training import processes
from oad_models.training.context import Run

_SETTINGS, _FAULT = "settings.txt", "fault.txt"


@contextmanager
def claimed(run: Run, settings: str) -> Iterator[None]:
    """A run that fails does not stand in the way of the corrected one."""
    work = run.work.resolve()
    existed = work.exists()
    with processes.first_process_first():
        if processes.is_first():
            bundle.check_free(run.out)
            if run.out.resolve() in (work, *work.parents):
                raise OadError("--work must lie outside --out")
            _claim(work, settings.encode(errors="replace"))
    try:
        yield
    except Exception as error:
        if _holds_results(work):
            (work / _FAULT).write_text(f"{error}\n", errors="replace")
        elif processes.is_first() and not existed:
            shutil.rmtree(work, ignore_errors=True)
        raise


def _holds_results(work: Path) -> bool:
    found = (Path(folder, name) for folder, _, names in os.walk(work) for name in names)
    return any(path != work / _SETTINGS for path in found)


def _claim(work: Path, settings: bytes) -> None:
    record = work / _SETTINGS
    if record.exists() and record.read_bytes() == settings:
        (work / _FAULT).unlink(missing_ok=True)
        return
    if _holds_results(work):
        if not record.exists():
            raise OadError(f"{work} holds files that are not a run's; choose another --work")
        if not (work / _FAULT).exists():
            raise OadError(
                f"{work} belongs to a run with other settings; delete it or choose another"
            )
        # Its caches would be wrong for these settings, but its checkpoints may have taken days.
        names = (work.with_name(f"{work.name}.failed{number}") for number in count(1))
        aside = work.rename(next(name for name in names if not os.path.lexists(name)))
        logging.getLogger(__name__).warning("moved the failed run's files to %s", aside)
    work.mkdir(parents=True, exist_ok=True)
    record.write_bytes(settings)
