"""Records: NamedTuples of arrays and numbers, which kernels receive by reference.

Numba passes a tuple field by field and unboxes it on every call. A record is written once into
8-byte slots, so calls cost nothing and kernels that take dozens of arrays compile quickly.
"""

import ctypes
import hashlib
import operator
import struct
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, lower_getattr_generic, models, register_model
from numba.np import numpy_support

Record = tuple[Any, ...]
# What decides a field's compiled type: int, float or bool; (dtype, ndim); or (class, layouts).
Layout = Any

_INT64 = ir.IntType(64)
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def address_of(array: np.ndarray) -> int:
    """Where the array's first element lies in memory."""
    # NumPy's C API puts the pointer straight after the object's header. `array.ctypes` is slow.
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


class Packed:
    """A record that many calls take, written out once. It can stand wherever the record can."""

    def __init__(self, record: Record) -> None:
        self.record = record  # The slots point into its arrays.
        self.slots: list[int] = []
        self.layout = pack(record, self.slots)


def pack(value: Any, slots: list[int]) -> Layout:
    """Append `value` to `slots`, as kernels will read it, and return its layout."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        if not (flags.c_contiguous and flags.aligned):
            raise TypeError("The arrays of a record must be C-contiguous and aligned.")
        slots += (address_of(value), *value.shape)
        return value.dtype, value.ndim
    if isinstance(value, tuple):
        return type(value), tuple([pack(field, slots) for field in value])
    if isinstance(value, Packed):
        slots += value.slots
        return value.layout
    if isinstance(value, float | np.floating):
        slots += struct.unpack("q", struct.pack("d", value))
        return float
    slots.append(int(value))
    return bool if isinstance(value, bool | np.bool_) else int


def type_of(layout: Layout) -> Any:
    """The Numba type of a value with this layout."""
    if not isinstance(layout, tuple):
        return _SCALARS[layout]
    if isinstance(layout[0], np.dtype):
        return View(numpy_support.from_dtype(layout[0]), layout[1], "C")
    kind, fields = layout
    return Reference(kind.__name__, dict(zip(kind._fields, map(type_of, fields), strict=True)))


class View(types.Array):
    """An array without negative indices, whose check would cost a third of a tight loop."""

    def __init__(self, dtype: Any, ndim: int, layout: str) -> None:
        super().__init__(dtype, ndim, layout, name=f"view({dtype}, {ndim}d, {layout})")

    def copy(self, dtype: Any = None, ndim: int = 0, layout: str = "", **_: Any) -> "View":
        return View(dtype or self.dtype, ndim or self.ndim, layout or self.layout)


class Reference(types.Type):
    """A pointer to the slots of a record."""

    def __init__(self, kind: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.offsets: dict[str, int] = {}
        self.n_slots = 0
        for name, field in fields.items():
            self.offsets[name] = self.n_slots
            self.n_slots += getattr(field, "n_slots", 1 + getattr(field, "ndim", 0))
        super().__init__(f"{kind}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:12]}")


register_model(View)(models.ArrayModel)


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, _INT64.as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.fields.get(name)


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, slots: Any, name: str) -> Any:
    field, offset = reference.fields[name], reference.offsets[name]

    def read_slot(index: int, kind: Any = _INT64) -> Any:
        slot = builder.gep(slots, [_INT64(offset + index)])
        value = builder.load(builder.bitcast(slot, kind.as_pointer()))
        # A record never changes, so LLVM may lift the load out of any loop.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(field, Reference):
        return builder.gep(slots, [_INT64(offset)])
    if field == types.boolean:
        return builder.icmp_signed("!=", read_slot(0), _INT64(0))
    if not isinstance(field, View):
        return read_slot(0, context.get_value_type(field))

    item = context.get_data_type(field.dtype)
    shape = [read_slot(1 + axis) for axis in range(field.ndim)]
    strides = [_INT64(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(field)(context, builder)
    data = read_slot(0, item.as_pointer())
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


def _index_unsigned(operation: Any) -> Any:
    """Lower indexing as Numba does for arrays, after making every integer index unsigned."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view, index_type, *rest = signature.args
        if isinstance(index_type, types.BaseTuple):
            indices = zip(index_type, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        else:
            indices = zip([index_type], [arguments[1]], strict=True)
        kinds, values = [], []
        for kind, value in indices:
            kinds.append(types.uintp if isinstance(kind, types.Integer) else kind)
            values.append(context.cast(builder, value, kind, kinds[-1]))
        unsigned = types.Tuple(kinds)
        array = types.Array(view.dtype, view.ndim, view.layout)
        plain = context.get_function(operation, signature.replace(args=(array, unsigned, *rest)))
        index = context.make_tuple(builder, unsigned, values)
        return plain(builder, (arguments[0], index, *arguments[2:]))

    return lower


for _index in (types.Integer, types.BaseTuple):
    lower_builtin(operator.getitem, View, _index)(_index_unsigned(operator.getitem))
    lower_builtin(operator.setitem, View, _index, types.Any)(_index_unsigned(operator.setitem))
