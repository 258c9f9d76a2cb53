"""a * x + y on the GPU."""

import ctypes
from pathlib import Path

_library = ctypes.CDLL(str(Path(__file__).with_name("libsaxpy.so")))
_library.saxpy.restype = ctypes.c_char_p


def runtime_version() -> int:
    """The CUDA that this was compiled with, such as 11080."""
    return int(_library.runtime_version())


def saxpy(a: float, x: list[float], y: list[float]) -> list[float]:
    if len(x) != len(y):
        raise ValueError("x and y differ in length")
    floats = ctypes.c_float * len(x)
    result = floats(*y)
    error = _library.saxpy(len(x), ctypes.c_float(a), floats(*x), result)
    if error:
        raise RuntimeError(error.decode())
    return list(result)
