"""Frozen numbers by their exact value, and how far apart two of them are."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

from oracle.values.node import ATOM, Frozen, Node

Number = int | float | Decimal | Fraction

_MAX_EXPONENT = 10_000  # past this, a Decimal's exact ratio would not fit in memory
_NOISE_AT_ZERO = 1e-14


def number(value: Frozen) -> Number | None:
    """The number that a frozen value stands for. Python compares these four types exactly."""
    if isinstance(value, int | float):
        return value
    if type(value) is Node and value.type == "Decimal" and value.kind == ATOM:
        decimal = Decimal(value.content)
        return math.nan if decimal.is_nan() else decimal
    if type(value) is Node and value.type == "Fraction" and value.attrs.keys() == {"numerator", "denominator"}:
        terms = value.attrs["numerator"], value.attrs["denominator"]
        return Fraction(*terms) if all(type(term) is int for term in terms) and terms[1] else None
    return None


def same_number(a: Number, b: Number) -> bool:
    return a == b or (a != a and b != b)


def close(a: Number, b: Number, *, rel_tol: float = 0.0, abs_tol: float = 0.0) -> bool:
    """`math.isclose`, without rounding what is not a float."""
    if type(a) is float and type(b) is float:
        return math.isclose(a, b, rel_tol=rel_tol, abs_tol=abs_tol)
    x, y = exact(a), exact(b)
    if x is None or y is None:
        return False
    return abs(x - y) <= max(Fraction(rel_tol) * max(abs(x), abs(y)), Fraction(abs_tol))


def exact(value: Number) -> Fraction | None:
    if isinstance(value, Decimal) and abs(value.adjusted()) > _MAX_EXPONENT and value:
        return None
    try:
        return Fraction(value)
    except (ValueError, OverflowError):
        return None


def rounding_error(a: float, b: float, *, single: bool = False) -> tuple[str, float] | None:
    """Where two floats differ only in their last digits: the tolerance that measures it, and the error."""
    if a == b or not (math.isfinite(a) and math.isfinite(b)):
        return None
    error, size = abs(a - b), max(abs(a), abs(b))
    if within_rounding(error, size, single=single):
        return "--rel-tol", error / size
    return ("--abs-tol", error) if speck(error, size) else None


def within_rounding(error: Any, size: Any, *, single: bool) -> Any:
    """This and `speck` take floats, or arrays of them."""
    return error <= size * (1e-5 if single else 1e-9)


def speck(error: Any, size: Any) -> Any:
    """Where a sum should cancel, rounding leaves a speck on either side of zero, and no relative error is small."""
    return (size < _NOISE_AT_ZERO) & (error >= size)
