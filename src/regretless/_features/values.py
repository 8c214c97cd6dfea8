"""Single Python values, as dicts and columns of objects hold them."""

from numbers import Real

from regretless._features.hashing import GAP_SPELLINGS, PADDING


def is_gap(value: object) -> bool:
    if isinstance(value, str):
        return value.strip(PADDING) in GAP_SPELLINGS
    # pandas' NA refuses to be a truth value, so it is known by name.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_text(value: object) -> str:
    """A value of a text column, spelt as a table's column of that type would be."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value).strip(PADDING)
