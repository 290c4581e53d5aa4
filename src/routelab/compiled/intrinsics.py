"""The machine code of each function in `primitives.py`."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from routelab.compiled import lending, primitives
from routelab.compiled.numba_types import ClassType

BY_PRIMITIVE: dict[Callable[..., Any], Any] = {}
WORD = types.int64


def implements(primitive: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Registers a function that takes argument types and returns (signature, code writer)."""
    return lambda definition: BY_PRIMITIVE.__setitem__(primitive, intrinsic(definition))


def borrowed_array(context: Any, builder: Any, its_type: Any, address: Any, shape: Any) -> Any:
    """An array with no reference count, so that using it costs no more than a C pointer."""
    array = context.make_array(its_type)(context, builder)
    strides = [cgutils.intp_t(as_dtype(its_type.dtype).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(address, array.data.type)
    populate_array(array, data, shape, strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


@implements(primitives.at)
def _at(_: Any, cls: Any, address: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[1], cgutils.voidptr_t)

    return cls.instance_type(cls, WORD), write


@implements(primitives.address_of)
def _address_of(_: Any, struct: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(values[0], cgutils.intp_t)

    return WORD(struct), write


@implements(primitives.size_of)
def _size_of(_: Any, cls: Any) -> Any:
    described = cls.instance_type
    size = primitives.size_of(
        described.cls if isinstance(cls, ClassType) else as_dtype(described).type
    )
    return WORD(cls), lambda *_: cgutils.intp_t(size)


@implements(primitives.array_at)
def _array_at(_: Any, address: Any, shape: Any, dtype: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, values[1])
        return borrowed_array(context, builder, signature.return_type, values[0], lengths)

    array = types.Array(dtype.instance_type, len(shape), "C")
    return array(WORD, types.UniTuple(WORD, len(shape)), dtype), write


@implements(primitives.call)
def _call(_: Any, address: Any, *arguments: Any) -> Any:
    arguments = tuple(map(types.unliteral, arguments))

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        its_type = convention.get_function_type(types.none, arguments)
        function = builder.inttoptr(values[0], its_type.as_pointer())
        unpacked = cgutils.unpack_tuple(builder, values[1])
        status, _ = convention.call_function(builder, function, types.none, arguments, unpacked)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(WORD, types.StarArgTuple.from_types(arguments)), write


@implements(primitives.call_python)
def _call_python(_: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = context.get_python_api(builder)  # machine code never lets go of Python's lock
        its_type = ir.FunctionType(python.pyobj, [python.pyobj, python.cstring], var_arg=True)
        function = cgutils.get_or_insert_function(builder.module, its_type, "PyObject_CallFunction")
        callee = builder.inttoptr(values[0], python.pyobj)
        three_words = context.insert_const_string(builder.module, "LLL")
        result = builder.call(function, [callee, three_words, *values[1:]])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        python.decref(result)
        return context.get_dummy_value()

    return types.none(WORD, WORD, WORD, WORD), write


@implements(lending.lent)
def _lent(_: Any, view: Any) -> Any:
    return view(view), lambda context, builder, signature, values: values[0]


@implements(lending.owned_by)
def _owned_by(_: Any, thing: Any, owner: Any) -> Any:
    return thing(thing, owner), lambda context, builder, signature, values: values[0]


@implements(primitives.call_c)
def _call_c(_: Any, address: Any, *arguments: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        its_type = ir.FunctionType(cgutils.intp_t, [cgutils.intp_t] * len(arguments))
        function = builder.inttoptr(values[0], its_type.as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, values[1]))

    return WORD(WORD, types.StarArgTuple.from_types([WORD] * len(arguments))), write


@implements(primitives.prefetch)
def _prefetch(_: Any, address: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        its_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, its_type, "llvm.prefetch.p0")
        to_read_and_keep_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(
            function, [builder.inttoptr(values[0], cgutils.voidptr_t), *to_read_and_keep_data]
        )
        return context.get_dummy_value()

    return types.none(WORD), write


@implements(primitives.usually)
def _usually(_: Any, condition: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        its_type = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
        function = cgutils.get_or_insert_function(builder.module, its_type, "llvm.expect.i1")
        return builder.call(function, [values[0], cgutils.true_bit])

    return types.boolean(types.boolean), write


@implements(primitives.trailing_zeros)
def _trailing_zeros(_: Any, word: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return WORD(WORD), write


@implements(primitives.bit_length)
def _bit_length(_: Any, word: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sub(cgutils.intp_t(64), builder.ctlz(values[0], cgutils.false_bit))

    return WORD(WORD), write


@implements(primitives.multiply_wrapping)
def _multiply_wrapping(_: Any, left: Any, right: Any) -> Any:
    # numba's own `*` promises LLVM that it does not overflow.
    return WORD(WORD, WORD), lambda context, builder, signature, values: builder.mul(*values)
