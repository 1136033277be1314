"""Short vectors for kernels, with the arithmetic and comparison operators of NumPy arrays.

They are LLVM's own vector types, so each processor gets the widest instructions that it has. A
number beside a vector is converted to its type and repeated. `select`, `minimum` and `maximum`
take plain numbers too, so that one formula can serve both.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

from bosky.runtime.intrinsics import item_pointer

LANES = 8

_INT32 = ir.IntType(32)
_ARITHMETIC = {  # The instruction for floats, and the one for signed integers.
    operator.add: ("fadd", "add"),
    operator.iadd: ("fadd", "add"),
    operator.sub: ("fsub", "sub"),
    operator.mul: ("fmul", "mul"),
    operator.truediv: ("fdiv", None),
    operator.and_: (None, "and_"),
    operator.rshift: (None, "ashr"),
}
_COMPARISONS = {operator.gt: ">", operator.ge: ">=", operator.lt: "<"}


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"vector({dtype}, {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        item = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(item, vector.lanes))


@lower_cast(types.Number, VectorType)
def _repeat(context: Any, builder: Any, number: Any, vector: VectorType, value: Any) -> Any:
    empty = context.get_value_type(vector)(ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, number, vector.dtype), _INT32(0)
    )
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, vector.lanes)(None))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]` as a vector."""
    return VectorType(array.dtype)(array, index), _lower_load


@intrinsic(prefer_literal=True)
def load_many(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """`array[index : index + count]` as a vector, for a constant `count`."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    return VectorType(array.dtype, count.literal_value)(array, index, count), _lower_load


def _lower_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = item_pointer(context, builder, signature, arguments, signature.return_type.lanes)
    kind = context.get_value_type(signature.return_type)
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index : index + lanes] = value`, for a vector, or for a number in all of LANES."""
    kind = VectorType(array.dtype, getattr(value, "lanes", LANES))

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = item_pointer(context, builder, signature, arguments, kind.lanes)
        vector = context.cast(builder, arguments[2], signature.args[2], kind)
        builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)

    return types.void(array, index, value), lower


@intrinsic
def repeat(typing: Any, number: Any) -> Any:
    """A vector with the number in every lane."""
    number = types.unliteral(number)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(context, builder, number, signature.return_type, arguments[0])

    return VectorType(number)(number), lower


@intrinsic
def join(typing: Any, first: Any, second: Any) -> Any:
    """Two vectors as one of twice the length."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.shuffle_vector(*arguments, lane_list(0, 2 * first.lanes))

    return VectorType(first.dtype, 2 * first.lanes)(first, first), lower


@intrinsic
def halves_of(typing: Any, vector: Any) -> Any:
    """The opposite of `join`."""
    result = types.UniTuple(VectorType(vector.dtype, vector.lanes // 2), 2)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, result, halve(builder, arguments[0]))

    return result(vector), lower


@intrinsic
def words_of(typing: Any, vector: Any) -> Any:
    """The high and the low 32 bits of a vector of int64, on a little-endian processor."""
    result = types.UniTuple(VectorType(types.int32, vector.lanes), 2)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = builder.bitcast(arguments[0], ir.VectorType(_INT32, 2 * vector.lanes))
        picks = (lane_list(first, 2 * vector.lanes, 2) for first in (1, 0))
        parts = [builder.shuffle_vector(words, words, lanes) for lanes in picks]
        return context.make_tuple(builder, result, parts)

    return result(vector), lower


@intrinsic
def count_true(typing: Any, conditions: Any) -> Any:
    """The number of lanes in which a comparison holds."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.IntType(conditions.lanes))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(conditions), lower


@intrinsic
def lane_of(typing: Any, vector: Any, lane: Any) -> Any:
    """The number in one lane."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return vector.dtype(vector, types.int64), lower


@intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """A vector of integers as floats, or any vector in a narrower type of its own kind."""
    result = VectorType(dtype.instance_type, vector.lanes)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        instruction = builder.sitofp if _is_float(result) else builder.trunc
        instruction = builder.fptrunc if _is_float(vector) else instruction
        return instruction(arguments[0], context.get_value_type(result))

    return result(vector, dtype), lower


@intrinsic
def total_of(typing: Any, vector: Any) -> Any:
    """The sum of a vector of floats, by halves, so that it is the same on every processor."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        while sums.type.count > 1:
            sums = builder.fadd(*halve(builder, sums))
        return builder.extract_element(sums, _INT32(0))

    return vector.dtype(vector), lower


@intrinsic
def bits_of(typing: Any, vector: Any) -> Any:
    """A vector of floats as the integers that have the same bits."""
    result = VectorType(types.Integer.from_bitwidth(vector.dtype.bitwidth), vector.lanes)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(vector), lower


@intrinsic
def permute(typing: Any, vector: Any, lanes: Any) -> Any:
    """`vector[lanes]`, for vectors of 16-bit integers."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        triple, _, features = context.codegen().magic_tuple()
        if "+ssse3" in features or triple.startswith(("aarch64-", "arm64-")):
            # LLVM has no portable shuffle by a variable, but these two have one for bytes.
            name = "x86.ssse3.pshuf.b.128" if "+ssse3" in features else "aarch64.neon.tbl1.v16i8"
            words, octets = arguments[0].type, ir.VectorType(ir.IntType(8), 2 * LANES)
            indices = builder.add(
                builder.mul(arguments[1], words([0x0202] * LANES)), words([0x0100] * LANES)
            )
            kind = ir.FunctionType(octets, [octets, octets])
            shuffle = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
            operands = [builder.bitcast(value, octets) for value in (arguments[0], indices)]
            return builder.bitcast(builder.call(shuffle, operands), words)
        result = arguments[0]
        for lane in map(_INT32, range(LANES)):
            source = builder.zext(builder.extract_element(arguments[1], lane), ir.IntType(64))
            result = builder.insert_element(
                result, builder.extract_element(arguments[0], source), lane
            )
        return result

    return vector(vector, lanes), lower


@intrinsic
def select(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, without a branch to mispredict."""
    result = _common_type(typing, if_true, if_false)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choices = _as_type(context, builder, result, signature.args[1:], arguments[1:])
        chosen = builder.select(arguments[0], *choices)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return result(condition, if_true, if_false), lower


@intrinsic
def minimum(typing: Any, first: Any, second: Any) -> Any:
    """The smaller, in one instruction: `second` if either is NaN."""
    return _extreme("<", _common_type(typing, first, second), first, second)


@intrinsic
def maximum(typing: Any, first: Any, second: Any) -> Any:
    """The larger, in one instruction: `second` if either is NaN."""
    return _extreme(">", _common_type(typing, first, second), first, second)


@intrinsic
def rint(typing: Any, number: Any) -> Any:
    """The nearest whole number, as a float."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        name = f"llvm.rint.f{number.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return number(number), lower


def lane_list(start: int, stop: int, step: int = 1) -> Any:
    """The lanes for a shuffle to take."""
    lanes = list(range(start, stop, step))
    return ir.VectorType(_INT32, len(lanes))(lanes)


def halve(builder: Any, vector: Any) -> list[Any]:
    size = vector.type.count // 2
    return [builder.shuffle_vector(vector, vector, lane_list(i, i + size)) for i in (0, size)]


def _extreme(symbol: str, result: Any, *operands: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _as_type(context, builder, result, operands, arguments)
        return builder.select(_compare(builder, symbol, result, values), *values)

    return result(*operands), lower


def _common_type(typing: Any, *kinds: Any) -> Any:
    vectors = [kind for kind in kinds if isinstance(kind, VectorType)]
    return vectors[0] if vectors else typing.unify_types(*map(types.unliteral, kinds))


def _as_type(context: Any, builder: Any, target: Any, kinds: Any, values: Any) -> list[Any]:
    pairs = zip(values, kinds, strict=True)
    return [context.cast(builder, value, kind, target) for value, kind in pairs]


def _is_float(kind: Any) -> bool:
    return isinstance(getattr(kind, "dtype", kind), types.Float)


def _compare(builder: Any, symbol: str, kind: Any, values: list[Any]) -> Any:
    if _is_float(kind):
        return builder.fcmp_ordered(symbol, *values)
    is_signed = getattr(getattr(kind, "dtype", kind), "signed", False)
    return (builder.icmp_signed if is_signed else builder.icmp_unsigned)(symbol, *values)


def _define_operator(operation: Any) -> None:
    @type_callable(operation)
    def resolve(typing: Any) -> Any:
        def result_type(left: Any, right: Any) -> Any:
            if not (isinstance(left, VectorType) or isinstance(right, VectorType)):
                return None
            common = _common_type(typing, left, right)
            return VectorType(types.boolean, common.lanes) if operation in _COMPARISONS else common

        return result_type

    @lower_builtin(operation, VectorType, VectorType)
    @lower_builtin(operation, VectorType, types.Number)
    @lower_builtin(operation, types.Number, VectorType)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        common = _common_type(context.typing_context, *signature.args)
        values = _as_type(context, builder, common, signature.args, arguments)
        if operation in _COMPARISONS:
            return _compare(builder, _COMPARISONS[operation], common, values)
        return getattr(builder, str(_ARITHMETIC[operation][not _is_float(common)]))(*values)


for _operation in (*_ARITHMETIC, *_COMPARISONS):
    _define_operator(_operation)
