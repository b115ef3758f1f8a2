"""Layouts in oneDNN's or OpenVINO's words: sizes, offsets, comparisons and conversions. See docs/layouts.md.

Every error is a `UsageError`, which is a `ValueError`. Nothing here imports NumPy.
"""

from layoutcts.errors import UsageError
from layoutcts.formats.element_types import ElementType
from layoutcts.formats.format import Format, transform
from layoutcts.formats.layout import Layout
from layoutcts.formats.padding import Padding
from layoutcts.formats.shape import Shape

__all__ = ["ElementType", "Format", "Layout", "Padding", "Shape", "UsageError", "transform"]
