"""Reading arrays from .npy files and pickles, without running anything that they hold."""

from __future__ import annotations

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from oad_models.data.faults import Faults

_NUMBERS = "biuf"


def _numeric_type(name: str, *_: object) -> np.dtype:
    """An array of objects could be filled with forged pointers."""
    dtype = np.dtype(name, copy=True)
    if dtype.kind not in _NUMBERS:
        raise pickle.UnpicklingError(f"it holds an array of {dtype}, and only numbers are read")
    return dtype


def _from_buffer(data: bytes, dtype: np.dtype, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(shape, order=order)


# Our own stand-ins for the few callables that NumPy's pickles name, in any protocol.
_ALLOWED = {
    "numpy.ndarray": None,  # only ever an argument of _reconstruct
    "numpy.dtype": _numeric_type,
    "numpy.core.multiarray._reconstruct": lambda *_: np.empty(0),
    "numpy.core.multiarray.scalar": lambda dtype, data: np.frombuffer(data, dtype)[0],
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: text.encode("latin1"),
    "collections.OrderedDict": OrderedDict,
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = f"{module.replace('numpy._core', 'numpy.core')}.{name}"
        if known not in _ALLOWED:
            raise pickle.UnpicklingError(
                f"it names {module}.{name}, and only arrays and plain containers are read"
            )
        return _ALLOWED[known]


def read_pickle(path: Path, faults: Faults) -> dict[str, Any] | None:
    """A dict by video, or None after a fault."""
    try:
        with path.open("rb") as file:
            return dict(_ArraysOnly(file, encoding="latin1").load())
    except Exception as error:  # A damaged pickle can fail in any way.
        faults.add(path, None, getattr(error, "strerror", None) or f"cannot unpickle it: {error}")
        return None


def read_npy(path: Path, faults: Faults) -> np.ndarray | None:
    """The array, mapped and not loaded, or None after a fault."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except OSError as error:
        faults.add(path, None, error.strerror or str(error))
    except (EOFError, ValueError) as error:
        faults.add(path, None, f"it is not a whole .npy file of numbers: {error}")
    return None


def holds_numbers(array: object) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in _NUMBERS and array.size > 0
