"""What numba lacks, as LLVM instructions. Left to itself, it keeps no vector in a register."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from eigenpress.kernels.lanes import primitives
from eigenpress.kernels.lanes.source import Function

_FLOAT = ir.FloatType()
_INT32 = ir.IntType(32)
_WIDEST = 16 if get_host_cpu_features().get("avx512f") else 8


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__(f"vector{width}")
        self.llvm = ir.VectorType(_FLOAT, width)


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _fused(builder: Any, name: str, operands: list[Any]) -> Any:
    kind = operands[0].type
    declared = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 3), name
    )
    return builder.call(declared, operands)


def _address(context: Any, builder: Any, kinds: Any, array: Any, at: Any) -> Any:
    """`kinds` are those of the array and of the vector."""
    data = context.make_array(kinds[0])(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), kinds[1].llvm.as_pointer())


def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _fused(builder, "llvm.fma.f32", list(values))

    return types.float32(types.float32, types.float32, types.float32), build


def _bit_length(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sub(values[0].type(64), builder.ctlz(values[0], cgutils.false_bit))

    return types.int64(types.int64), build


def _rough_log2(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.sitofp(builder.bitcast(values[0], _INT32), _FLOAT)
        return _fused(builder, "llvm.fma.f32", [bits, _FLOAT(2.0**-23), _FLOAT(-127.0)])

    return types.float32(types.float32), build


def _cast_like(_: Any, number: Any, example: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[0], types.float32, example)

    return example(types.float32, example), build


def _zeros(width: int) -> Callable[..., Any]:
    kind = _VectorType(width)
    return lambda _: (kind(), lambda *_: kind.llvm(None))


def _width_of(_: Any, vector: Any) -> Any:
    return types.int64(vector), lambda *_: ir.IntType(64)(vector.llvm.count)


def _load(_: Any, like: Any, array: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, (array, like), *values[1:]), align=4)

    return like(like, array, types.int64), build


def _store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, (array, vector), *values[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, types.int64, vector), build


def _fma_each(_: Any, scale: Any, vector: Any, total: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = vector.llvm.count
        first = builder.insert_element(vector.llvm(None), values[0], _INT32(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT32, width)(None))
        return _fused(builder, f"llvm.fma.v{width}f32", [spread, values[1], values[2]])

    return vector(types.float32, vector, vector), build


@cache
def array_reader(dtype: np.dtype[Any], axes: int, is_contiguous: bool) -> Any:
    """From a numpy array's address to numba's view of it, by the fields of `PyArrayObject`."""
    kind = types.Array(from_dtype(dtype), axes, "C" if is_contiguous else "A")

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = context.get_value_type(types.intp)
        array = context.make_array(kind)(context, builder)
        head = ir.ArrayType(ir.IntType(8), object.__basicsize__)
        fields = [head, array.data.type, _INT32, whole.as_pointer(), whole.as_pointer()]
        given = builder.bitcast(values[0], ir.LiteralStructType(fields).as_pointer())
        data, sides, steps = (
            builder.load(cgutils.gep_inbounds(builder, given, 0, n)) for n in (1, 3, 4)
        )
        shape, strides = (
            [builder.load(cgutils.gep_inbounds(builder, each, n)) for n in range(axes)]
            for each in (sides, steps)
        )
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=dtype.itemsize, meminfo=None
        )
        return array._getvalue()

    return intrinsic(lambda _, address: (kind(types.voidptr), build))


INTRINSICS: dict[Function, Callable[..., Any]] = {
    primitives.fma: intrinsic(_fma),
    primitives.bit_length: intrinsic(_bit_length),
    primitives.rough_log2: intrinsic(_rough_log2),
    primitives.cast_like: intrinsic(_cast_like),
    primitives.zero8: intrinsic(_zeros(8)),
    primitives.widest_zero: intrinsic(_zeros(_WIDEST)),
    primitives.width_of: intrinsic(_width_of),
    primitives.load: intrinsic(_load),
    primitives.store: intrinsic(_store),
    primitives.fma_each: intrinsic(_fma_each),
}
