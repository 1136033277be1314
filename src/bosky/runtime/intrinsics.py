"""Single machine operations that Numba does not offer. The IR is portable unless it says so."""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_BYTES = ir.IntType(8).as_pointer()

# The most records that a task can take.
MAX_RECORDS = 6


def item_pointer(
    context: Any, builder: Any, signature: Any, arguments: Any, extent: int = 1
) -> Any:
    """The address of `array[index]`, for an intrinsic whose first arguments are those two.

    The index counts items from the array's start, whatever its shape. When bounds checks are on,
    `extent` items from there must exist.
    """
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    if context.enable_boundscheck and extent:
        for end in (index, builder.add(index, _INT64(extent - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [index])


@intrinsic
def read_at(typing: Any, address: Any, dtype: Any) -> Any:
    """The number of type `dtype` at a raw address, aligned or not."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(signature.return_type)
        return builder.load(builder.inttoptr(arguments[0], item.as_pointer()), align=1)

    return dtype.instance_type(types.int64, dtype), lower


@intrinsic
def reinterpret(typing: Any, value: Any, dtype: Any) -> Any:
    """The same bits as a number of another type of the same size."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return dtype.instance_type(value, dtype), lower


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of item `index`. Any index is safe."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = item_pointer(context, builder, signature, arguments, extent=0)
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, into_all_levels, as_data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(
            function, [builder.bitcast(pointer, _BYTES), for_reading, into_all_levels, as_data]
        )

    return types.void(array, index), lower


@intrinsic
def atomic_load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, after which this thread sees all that the item's writer had written."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = item_pointer(context, builder, signature, arguments)
        return builder.load_atomic(pointer, "acquire", align=8)

    return types.int64(array, index), lower


@intrinsic
def atomic_add(typing: Any, array: Any, index: Any, amount: Any) -> Any:
    """`array[index] += amount` as one step, which publishes this thread's earlier writes."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = item_pointer(context, builder, signature, arguments)
        return builder.atomic_rmw("add", pointer, arguments[2], "acq_rel")

    return types.int64(array, index, types.int64), lower


@intrinsic
def atomic_replace(typing: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Set `array[index]` to `new` if it still holds `old`, and say whether it did."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = item_pointer(context, builder, signature, arguments)
        outcome = builder.cmpxchg(pointer, arguments[2], arguments[3], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, index, types.int64, types.int64), lower


@intrinsic
def pause(typing: Any) -> Any:
    """On x86, say that this thread is only waiting, so that its sibling runs faster."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if binding.get_process_triple().startswith("x86"):
            kind, name = ir.FunctionType(ir.VoidType(), []), "llvm.x86.sse2.pause"
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), lower


@intrinsic
def call_task(typing: Any, job: Any, index: Any, worker: Any) -> Any:
    """Call a compiled task, and return Numba's status code, which is positive for an exception.

    `job` is the address of the task's own address, followed by those of its records.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        slots = builder.inttoptr(arguments[0], _INT64.as_pointer())
        code, *records = (
            builder.load(builder.gep(slots, [_INT64(slot)])) for slot in range(1 + MAX_RECORDS)
        )
        # Numba's calling convention: where to put the result and the exception, then arguments.
        outputs = [cgutils.alloca_once(builder, _INT64) for _ in range(2)]
        values = [*outputs, *arguments[1:], *records]
        kind = ir.FunctionType(_INT32, [value.type for value in values])
        return builder.call(builder.inttoptr(code, kind.as_pointer()), values)

    return types.int32(types.int64, types.int64, types.int64), lower


@intrinsic(prefer_literal=True)
def copy_bytes(typing: Any, target: Any, to: Any, source: Any, start: Any, count: Any) -> Any:
    """`target[to : to + count] = source[start : start + count]`, for a constant `count`."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.IntType(8), count.literal_value).as_pointer()
        into, out_of = (
            item_pointer(
                context,
                builder,
                signature.replace(args=signature.args[i:]),
                arguments[i:],
                count.literal_value,
            )
            for i in (0, 2)
        )
        value = builder.load(builder.bitcast(out_of, kind), align=1)
        builder.store(value, builder.bitcast(into, kind), align=1)

    return types.void(target, to, source, start, count), lower


@intrinsic
def signed(typing: Any, number: Any) -> Any:
    """Any integer as an int64. Numba's `int` leaves it unsigned, and then a sum may be a float."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], number, types.int64)

    return types.int64(number), lower
