"""Other libraries' arrays as NumPy's, without a copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_array(value: object) -> NDArray[Any]:
    if isinstance(value, np.ndarray):
        return value
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)
