"""Conversions that the core calls for values other than plain arrays."""

import importlib
import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError, OutputError

_HOST_MEMORY = (1, 3, 11)  # DLPack's CPU, and CUDA's and ROCm's pinned memory


def as_dict(inputs: Any) -> dict[str, Any]:
    if not hasattr(inputs, "keys"):
        raise InputError(f"inputs must be a dict of arrays by name, not {type(inputs).__name__}")
    return dict(inputs)


def _loses_more_than_a_fraction(given: NDArray[Any], array: NDArray[Any]) -> bool:
    if given.dtype.kind == "f":
        return bool(np.count_nonzero(array) != np.count_nonzero(given))
    with np.errstate(all="ignore"):
        return not np.array_equal(array.real.astype(given.dtype), given)


def _from_lists(value: Any, name: str, expected: str) -> NDArray[Any]:
    if expected == "string":
        return np.array(value, object)
    given = np.asarray(value)
    if given.dtype.kind not in "biuf":
        raise InputError(f"input {name!r} must be {expected}, but holds {given.dtype}")
    with np.errstate(all="ignore"):
        array: NDArray[Any] = given.astype(expected)
    whole = array.dtype.kind in "biu"
    if not (
        np.array_equal(array, given) if whole else np.array_equal(np.isinf(array), np.isinf(given))
    ):
        raise InputError(f"input {name!r} has values that {expected} cannot hold")
    if not whole and _loses_more_than_a_fraction(given, array):
        logging.getLogger("whereon").warning(
            "input %r has values that change when converted to %s", name, expected
        )
    return array


def as_array(value: Any, name: str, expected: str) -> NDArray[Any] | None:
    """A dense array in the machine's byte order; None for a tensor on a device."""
    try:
        if isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value)
        elif hasattr(value, "__dlpack__"):
            if value.__dlpack_device__()[0] not in _HOST_MEMORY:
                return None
            array = np.from_dlpack(value)
        else:
            array = _from_lists(value, name, expected)
    except InputError:
        raise
    except (BufferError, TypeError, ValueError) as error:
        raise InputError(f"input {name!r} cannot be read as an array", [str(error)]) from error
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    return np.require(array, native, ["C", "A"])


def expect_buffer(value: Any, name: str) -> None:
    """A copy of it would receive the output, and the caller nothing."""
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        if value.__dlpack_device__()[0] not in _HOST_MEMORY:
            return
        value = np.from_dlpack(value)
    is_plain = isinstance(value, np.ndarray) and value.dtype.kind not in "OSTU"
    if not (is_plain and value.flags.carray and value.flags.writeable and value.dtype.isnative):
        raise InputError(
            f"output {name!r} needs a contiguous, writable array of numbers",
            hints=["make one with numpy.empty, or use run"],
        )


def as_bytes(array: NDArray[Any], name: str, expected: str) -> list[bytes]:
    items = array.ravel().tolist()
    if array.dtype.kind not in "OSTU" or not all(isinstance(item, str | bytes) for item in items):
        raise InputError(f"input {name!r} must be {expected}, but holds {array.dtype}")
    return [s if isinstance(s, bytes) else s.encode(errors="surrogateescape") for s in items]


def from_bytes(strings: list[bytes], shape: list[int]) -> NDArray[Any]:
    return np.array([s.decode(errors="surrogateescape") for s in strings], object).reshape(shape)


def from_map(keys: NDArray[Any], values: NDArray[Any]) -> dict[Any, Any]:
    return dict(zip(keys.tolist(), values.tolist(), strict=True))


def extra_type(name: str, bits: int) -> np.dtype[Any]:
    """bfloat16 and the 8-bit floats, which ml_dtypes adds to NumPy."""
    if bits < 8:
        raise OutputError(f"NumPy has no packed type for an output of {name}")
    try:
        types = importlib.import_module("ml_dtypes")
    except ImportError:
        raise OutputError(f"NumPy has no {name}", hints=["pip install ml_dtypes"]) from None
    scalar = getattr(types, name.replace("float8", "float8_").replace("e8m0", "e8m0fnu"))
    dtype: np.dtype[Any] = np.dtype(scalar)
    return dtype
