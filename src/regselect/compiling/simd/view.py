"""Bare pointers into vectors and matrices of doubles, indexed by number or by pack.

Unlike an array, a view has no length and does not wrap around: row −1 is the one before row 0.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from regselect.compiling.simd.pack import PACK, VECTOR, intrinsic

View = Any  # in annotations: a view, or an array where a kernel takes either


class _View(types.Type):
    def __init__(self, item: Any, ndim: int) -> None:
        self.item, self.ndim = item, ndim
        super().__init__(f"View({item}, {ndim})")


_FIELDS = [("data", types.CPointer(types.float64)), ("width", types.int64)]
extending.register_model(_View)(lambda manager, kind: extending.models.StructModel(manager, kind, _FIELDS))


def _selected(view: Any, index: Any) -> Any:
    """The type of view[index]."""
    if not isinstance(view, _View):
        return None
    return view.item if view.ndim == 1 or isinstance(index, types.BaseTuple) else _View(view.item, 1)


def _pointer(builder: ir.IRBuilder, kind: _View, view: ir.Value, index: ir.Value) -> ir.Value:
    data, width = cgutils.unpack_tuple(builder, view, 2)
    indices = [index] if isinstance(index.type, ir.IntType) else cgutils.unpack_tuple(builder, index, 2)
    if kind.ndim == 2:
        data = builder.gep(data, [builder.mul(indices.pop(0), width, flags=["nsw"])], inbounds=True)
    if not indices:
        return data
    items = builder.bitcast(data, VECTOR.as_pointer()) if kind.item == PACK else data
    return builder.gep(items, indices, inbounds=True)


@extending.lower_builtin(operator.getitem, _View, types.Any)
def _get(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    pointer = _pointer(builder, signature.args[0], *args)
    if isinstance(signature.return_type, _View):
        return builder.insert_value(args[0], pointer, 0)
    return builder.load(pointer, align=8)


@extending.lower_builtin(operator.setitem, _View, types.Any, types.Any)
def _set(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
    value = context.cast(builder, args[2], signature.args[2], signature.args[0].item)
    builder.store(value, _pointer(builder, signature.args[0], *args[:2]), align=8)


extending.type_callable(operator.getitem)(lambda _: _selected)
extending.type_callable(operator.setitem)(lambda _: lambda view, index, value: _selected(view, index) and types.none)


def _viewer(item: Any) -> Any:
    def view(_: Any, source: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            if isinstance(source, _View):
                return args[0]
            array = context.make_array(source)(context, builder, args[0])
            width = builder.extract_value(array.shape, source.ndim - 1)
            return cgutils.make_anonymous_struct(builder, [array.data, width])

        return _View(item, source.ndim)(source), emit

    return intrinsic(view)


numbers = _viewer(types.float64)  # of a contiguous array, or of another view
packs = _viewer(PACK)  # likewise, with the last axis in packs


@intrinsic
def matrix_at(_: Any, address: Any, width: Any) -> Any:
    """View the doubles at an address as a matrix."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        data = builder.inttoptr(args[0], ir.DoubleType().as_pointer())
        return cgutils.make_anonymous_struct(builder, [data, args[1]])

    return _View(types.float64, 2)(types.int64, types.int64), emit
