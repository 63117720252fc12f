"""Eight doubles as one Numba value, with arithmetic. A comparison gives an integer with a bit for each lane."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 8
VECTOR = ir.VectorType(ir.DoubleType(), LANES)

intrinsic: Any = extending.intrinsic  # untyped, as its functions are called without their first argument
Emit = Callable[..., ir.Value]


class _Pack(types.Type):
    def __init__(self) -> None:
        super().__init__("Pack")


PACK = _Pack()
extending.register_model(_Pack)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, VECTOR))


def _shuffle(builder: ir.IRBuilder, value: ir.Value, lanes: Iterable[int]) -> ir.Value:
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), LANES)(list(lanes)))


def _spread(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """A pack as it is, and a number in every lane."""
    if value.type == VECTOR:
        return value
    return _shuffle(builder, builder.insert_element(VECTOR(ir.Undefined), value, ir.IntType(32)(0)), [0] * LANES)


def _arithmetic(instruction: str) -> Emit:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _comparison(sign: str) -> Emit:
    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.zext(builder.bitcast(builder.fcmp_ordered(sign, a, b), ir.IntType(LANES)), ir.IntType(64))

    return emit


def _larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def larger(a: Any, b: Any) -> Any:
    """The larger of each pair of lanes."""
    return np.maximum(a, b)


def _define(function: Any, result: Any, emit: Emit) -> None:
    """Teach Numba a function of two packs, either of which may be a float."""
    mixes = [(PACK, PACK), (PACK, types.float64), (types.float64, PACK)]
    extending.type_callable(function)(lambda _: lambda a, b: result if (a, b) in mixes else None)
    for mix in mixes:
        lower = extending.lower_builtin(function, *mix)
        lower(lambda _, builder, __, args: emit(builder, *(_spread(builder, value) for value in args)))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), PACK, _arithmetic(_instruction))
    _define(getattr(operator, "i" + _name), PACK, _arithmetic(_instruction))
for _name, _sign in {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}.items():
    _define(getattr(operator, _name), types.int64, _comparison(_sign))
_define(larger, PACK, _larger)


def _fold(combine: Emit) -> Any:
    """The signature and the code that combine a pack's lanes into one number."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        value = args[0]
        for distance in (4, 2, 1):
            value = combine(builder, value, _shuffle(builder, value, (lane ^ distance for lane in range(LANES))))
        return builder.extract_element(value, ir.IntType(32)(0))

    return types.float64(PACK), emit


@intrinsic
def total(_: Any, pack: Any) -> Any:
    """The sum of a pack's lanes."""
    return _fold(_arithmetic("fadd"))


@intrinsic
def largest(_: Any, pack: Any) -> Any:
    """The largest of a pack's lanes."""
    return _fold(_larger)


@intrinsic
def fill(_: Any, number: Any) -> Any:
    """A pack with a number in every lane."""
    return PACK(types.float64), lambda _, builder, __, args: _spread(builder, args[0])


@intrinsic
def where(_: Any, bits: Any, a: Any, b: Any) -> Any:
    """The lanes of `a` whose bit is set, and those of `b` elsewhere."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        mask = builder.bitcast(builder.trunc(args[0], ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        return builder.select(mask, _spread(builder, args[1]), _spread(builder, args[2]))

    return PACK(types.int64, a, b), emit


@intrinsic
def count(_: Any, bits: Any) -> Any:
    """How many lanes passed a comparison."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The first lane that passed a comparison."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.false_bit)
