"""How arrays, data frames and images freeze. Their libraries are loaded already, or there would be no such value."""

from __future__ import annotations

import sys

from oracle.values.node import ARRAY, ATOM, IMAGE, OBJECT, SUBCLASS, Frozen, Node, held_raw

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from datetime import datetime
    from typing import Any, TypeVar

    from PIL.Image import Image

    from oracle.values.freeze import Freezer
    from oracle.values.stdlib import Handler

    H = TypeVar("H")


def whole_handler(cls: type) -> Handler | None:
    return handler_among(_FAMILIES, cls)


def handler_among(families: Iterable[tuple[str, str, H]], cls: type) -> H | None:
    """The handler of the first family that `cls` belongs to. A family is the module and name of its base class."""
    for module, name, handler in families:
        family = getattr(sys.modules.get(module), name, None)
        if isinstance(family, type) and issubclass(cls, family):
            return handler
    return None


def _array(freeze: Freezer, value: object) -> Node:
    array = sys.modules["numpy"].asarray(value)
    dtype = str(array.dtype)
    if held_raw(dtype) and array.size and array.ndim:
        content = array.tobytes()
    elif array.dtype.kind in "mM":
        content = array.astype(str).tolist()
    else:
        content = freeze(array.tolist())
    return Node(ARRAY, "ndarray", content, {"dtype": dtype, "shape": array.shape})


def _masked(freeze: Freezer, value: Any) -> Node:
    # What lies under the mask is not part of the value.
    attrs = {"dtype": str(value.dtype), "shape": value.shape}
    mask = sys.modules["numpy.ma"].getmaskarray(value)
    return Node(OBJECT, type(value).__name__, freeze(value.tolist()), {**attrs, "mask": freeze(mask)})


def _scalar(freeze: Freezer, value: Any) -> Node:
    name = f"np.{value.dtype.name}"
    if value.dtype.kind in "mM" or type(value.item()) is type(value):  # a long double has no Python type
        return Node(ATOM, name, str(value))
    if value.dtype.kind in "SUV":
        name = f"np.{type(value).__name__}"
    return Node(SUBCLASS, name, freeze(value.item()), {"dtype": str(value.dtype)} if value.dtype.names else None)


def column(freeze: Freezer, value: Any) -> Node:
    dtype = value.dtype
    if isinstance(dtype, sys.modules["numpy"].dtype):
        return _array(freeze, value.to_numpy())
    return Node(ARRAY, "ndarray", freeze(value.tolist()), column_attrs(freeze, value))


def column_attrs(freeze: Freezer, value: Any) -> dict[str, Frozen]:
    """What describes a pandas column whose dtype is not numpy's."""
    attrs: dict[str, Frozen] = {"dtype": str(value.dtype), "shape": (len(value),)}
    if attrs["dtype"] == "category":
        attrs.update(categories=freeze(value.dtype.categories), ordered=value.dtype.ordered)
    return attrs


def _index(freeze: Freezer, value: Any) -> Node:
    return Node(OBJECT, "Index", freeze.column(value), {"names": freeze(list(value.names))})


def _labels(freeze: Freezer, value: Any, *names: str) -> dict[str, Any]:
    return freeze.attributes({name: getattr(value, name) for name in (*names, *(["attrs"] if value.attrs else []))})


def _series(freeze: Freezer, value: object) -> Node:
    return Node(OBJECT, type(value).__name__, freeze.column(value), _labels(freeze, value, "index", "name"))


def _frame(freeze: Freezer, value: Any) -> Node:
    columns = [(freeze(label), freeze.column(series)) for label, series in value.items()]
    content = dict(columns) if value.columns.is_unique else [cells for _, cells in columns]
    return Node(OBJECT, type(value).__name__, content, _labels(freeze, value, "columns", "index"))


def stored_as_integers(polars_dtype: str) -> bool:
    """Python's own times stop at microseconds, so a dtype that may go finer is stored as its integers."""
    return "'ns'" in polars_dtype or "Time" in polars_dtype


def _polars_series(freeze: Freezer, value: Any) -> Node:
    dtype = str(value.dtype)
    data = value.to_physical() if stored_as_integers(dtype) else value
    return Node(ARRAY, "Series", freeze(data.to_list()), {"dtype": dtype, "name": value.name, "shape": value.shape})


def _polars_frame(freeze: Freezer, value: Any) -> Node:
    columns = {series.name: freeze(series) for series in value.get_columns()}
    return Node(OBJECT, "DataFrame", columns, {"columns": list(value.columns)})


def _image(freeze: Freezer, value: Image) -> Node:
    return image_of([in_colour(frame) for frame in frames_of(value)])


def frames_of(image: Image) -> Iterable[Image]:
    from PIL import ImageSequence

    return ImageSequence.Iterator(image)


def in_colour(frame: Image) -> Image:
    # Indexes into a palette say nothing by themselves, and one bit a pixel leaves no channel to measure.
    indirect = frame.mode in ("P", "PA") or "transparency" in frame.info
    return frame.convert("RGBA" if indirect else "L" if frame.mode == "1" else frame.mode)


def image_of(frames: list[Image]) -> Node:
    attrs = {"frames": [(frame.mode, *frame.size) for frame in frames]}
    return Node(IMAGE, "Image", b"".join(frame.tobytes() for frame in frames), attrs)


def _stamp(freeze: Freezer, value: datetime) -> Node:
    return Node(ATOM, type(value).__name__, value.isoformat())


HANDLERS: dict[str, Handler] = {"numpy.ndarray": _array}

_FAMILIES: tuple[tuple[str, str, Handler], ...] = (
    ("numpy", "generic", _scalar),
    ("numpy.ma", "MaskedArray", _masked),
    ("pandas", "DataFrame", _frame),
    ("pandas", "Series", _series),
    ("pandas", "Index", _index),
    ("pandas", "Categorical", column),
    ("pandas", "Timestamp", _stamp),
    ("polars", "DataFrame", _polars_frame),
    ("polars", "Series", _polars_series),
    ("PIL.Image", "Image", _image),
)
