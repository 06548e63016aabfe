"""What numba lacks, as LLVM instructions. Left to itself, it keeps no vector in a register."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from eigenpress.kernels.lanes import primitives
from eigenpress.kernels.lanes.source import Function

_FLOAT = ir.FloatType()
_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, 8)


class _OctetType(types.Type):  # type: ignore[misc]
    pass


_OCTET = _OctetType("octet")
register_model(_OctetType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _fused(builder: Any, name: str, operands: list[Any]) -> Any:
    kind = operands[0].type
    declared = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 3), name
    )
    return builder.call(declared, operands)


def _octet_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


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


def _zero8(_: Any) -> Any:
    return _OCTET(), lambda *_: _VECTOR(None)


def _load8(_: Any, array: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_octet_address(context, builder, signature, values), align=4)

    return _OCTET(array, types.int64), build


def _store8(_: Any, array: Any, at: Any, octet: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _octet_address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.none(array, types.int64, _OCTET), build


def _fma8(_: Any, scale: Any, octet: Any, total: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], _INT32(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT32, 8)(None))
        return _fused(builder, "llvm.fma.v8f32", [spread, values[1], values[2]])

    return _OCTET(types.float32, _OCTET, _OCTET), build


@cache
def array_reader(dtype: np.dtype[Any], axes: int, is_contiguous: bool) -> Any:
    """From a numpy array's address to numba's view of it, by the fields of `PyArrayObject`."""
    kind = types.Array(from_dtype(dtype), axes, "C" if is_contiguous else "A")

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole, array = (
            context.get_value_type(types.intp),
            context.make_array(kind)(context, builder),
        )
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
    primitives.zero8: intrinsic(_zero8),
    primitives.load8: intrinsic(_load8),
    primitives.store8: intrinsic(_store8),
    primitives.fma8: intrinsic(_fma8),
}
