"""How plain functions and methods are compiled and called.

Left to itself, numba optimises each function and writes its machine code, and does so again
inside every caller. Here a function is only translated. The entry point then holds all that it
calls as private code and is optimised once, which is quicker and gives faster code.
"""

import functools
import inspect
from types import CellType, FunctionType, ModuleType
from typing import Any

from numba import types
from numba.core import compiler, imputils
from numba.core.codegen import JITCodeLibrary
from numba.core.datamodel.models import handle_bound_function
from numba.core.errors import ForceLiteralArg
from numba.core.registry import cpu_target
from numba.core.typing import fold_arguments
from numba.extending import models, register_model, typeof_impl

from routelab.compiled import intrinsics, refusals
from routelab.compiled.fingerprint import fingerprint, is_built_in, is_compilable, names_used
from routelab.compiled.indexing import StrictIndexCompiler
from routelab.compiled.places import is_installed, is_users
from routelab.compiled.primitives import address_of


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """A function that is only ever called from compiled code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    """An entry point, with every part that it calls."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


def compile_entry(function: FunctionType, arguments: tuple[Any, ...], name: str) -> Any:
    """`name` becomes a linker symbol, which different code in one process must not share."""
    # A part holds the values that its globals had, and a notebook may have changed them since.
    if any(fingerprint(each) != digest for each, digest in _digests.items()):
        _compile_part.cache_clear()
        _digests.clear()
    try:
        code = _compile(function, arguments, _Whole, name)
    except Exception as error:
        if fault := refusals.for_the_user(error):
            raise fault from None
        raise
    for environment in code._find_referenced_environments():  # `print` needs its function's
        code.library.codegen.set_env(environment.env_name, environment)
    return code


_being_compiled: list[tuple[FunctionType, Any]] = []
_digests: dict[FunctionType, str] = {}


@functools.cache
def _compile_part(function: FunctionType, arguments: tuple[Any, ...]) -> Any:
    if (function, arguments) in _being_compiled:
        reason = f"{function.__qualname__} calls itself, which compiled code cannot do."
        raise refusals.refusal(reason)
    _digests[function] = fingerprint(function)
    return _compile(function, arguments, _Part, function.__qualname__)


def is_in_users_function() -> bool:
    """Whether what is being typed or lowered at this moment is a user's."""
    return bool(_being_compiled) and is_users(_being_compiled[-1][0].__module__)


def _compile(function: FunctionType, arguments: Any, kind: type[Any], name: str) -> Any:
    from routelab.compiled.checking import CheckingCompiler  # which compiles parts itself

    _being_compiled.append((function, arguments))
    try:
        if not is_users(function.__module__):
            return _translate(function, arguments, kind, name, StrictIndexCompiler)
        refusals.check_bytecode(function)
        return _translate(function, arguments, kind, name, CheckingCompiler)
    except Exception as error:
        if not is_users(function.__module__) or isinstance(error, ForceLiteralArg):
            raise
        raise refusals.placed(error, function) from None
    finally:
        _being_compiled.pop()


def _for_numba(thing: Any, names: list[str], modules: tuple[Any, ...] = ()) -> Any:
    """What stands for a global. `names` are those that the code may look up in a module."""
    if is_compilable(thing) or thing is address_of:
        return intrinsics.BY_PRIMITIVE.get(thing) or Function(thing)
    if isinstance(thing, ModuleType) and not is_built_in(thing.__name__) and thing not in modules:
        copy = ModuleType(thing.__name__)
        for name in vars(thing).keys() & names:
            setattr(copy, name, _for_numba(vars(thing)[name], names, (*modules, thing)))
        return copy
    return thing


def _translate(
    function: FunctionType, arguments: Any, kind: type[Any], name: str, pipeline: type[Any]
) -> Any:
    scope, names = dict(function.__globals__), names_used(function.__code__)
    scope |= {used: _for_numba(scope[used], names) for used in scope.keys() & names}
    cells = (CellType(_for_numba(cell.cell_contents, names)) for cell in function.__closure__ or ())
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, tuple(cells))
    copy.__qualname__, copy.__kwdefaults__ = name, function.__kwdefaults__

    flags = compiler.Flags()
    flags.nrt = True
    flags.boundscheck = True
    flags.no_cfunc_wrapper = True
    flags.no_compile = flags.no_cpython_wrapper = kind is _Part
    is_rare = getattr(function, "is_rare", False)
    flags.forceinline = kind is _Part and not is_rare
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = kind(target.codegen(), name)
    library.enable_object_caching()
    code = compiler.compile_extra(
        typing, target, copy, arguments, None, flags, {}, library, pipeline
    )
    if is_rare:
        for attribute in ("cold", "noinline"):
            library.get_function(code.fndesc.llvm_func_name).add_function_attribute(attribute)
    return code


def widened(given: Any) -> Any:
    """The type that Python would have for a value: there is one `int` and one `float`."""
    given = types.unliteral(given)
    if isinstance(given, types.Integer | types.IntEnumMember):
        return types.int64
    return types.float64 if isinstance(given, types.Float) else given


def signature_of(function: Any, arguments: Any, keywords: Any = ()) -> Any:
    """The type of a call. The function is compiled once for all literals and widths."""
    python_signature = inspect.signature(function)
    try:
        python_signature.bind(*arguments, **dict(keywords))
    except TypeError as error:
        wanted = ", ".join(name for name in python_signature.parameters if name != "self")
        raise refusals.refusal(f"{function.__name__}({wanted}): {error}.") from None
    folded = fold_arguments(
        python_signature,
        arguments,
        dict(keywords),
        normal_handler=lambda position, parameter, given: widened(given),
        default_handler=lambda position, parameter, default: types.Omitted(default),
        stararg_handler=lambda position, parameter, given: types.StarArgTuple(given),
    )
    if is_in_users_function() and not is_users(function.__module__):
        given = dict(zip(python_signature.parameters, folded, strict=True))
        refusals.check_arguments(function, given)
    return _compile_part(function, tuple(folded)).signature.replace(pysig=python_signature)


def write_method_call(context: Any, builder: Any, function: Any, given: Any, values: Any) -> Any:
    return write_call(function, context, builder, signature_of(function, given), values)


def write_call(
    function: FunctionType, context: Any, builder: Any, signature: Any, values: Any
) -> Any:
    code = _compile_part(function, tuple(signature.args))
    context.add_linking_libs([code.library])
    result = context.call_internal(builder, code.fndesc, code.signature, values)
    return imputils.impl_ret_new_ref(context, builder, signature.return_type, result)


@functools.cache
def _lowering_key(function: FunctionType) -> object:
    """What numba looks up to write a call of `function`."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return write_call(function, context, builder, signature, values)

    cpu_target.target_context.insert_func_defn([(write, write, (types.VarArg(types.Any),))])
    return write


def _is_installed(function: FunctionType) -> bool:
    return is_installed(inspect.unwrap(function).__code__.co_filename)


class Function(types.Callable, types.Dummy):  # type: ignore[misc]
    """A plain function that compiled code names. It stands for itself and for its own type."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        super().__init__(function.__qualname__)

    @property
    def key(self) -> Any:
        return self.function

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        try:
            return signature_of(self.function, arguments, keywords)
        except Exception:
            caller = _being_compiled[-1][0]
            is_library = is_users(self.function.__module__) and _is_installed(self.function)
            if is_library and not _is_installed(caller):  # so that the user's own line is named
                raise refusals.library_function(self.function) from None
            raise

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return _lowering_key(self.function)


class Method(types.BoundFunction):  # type: ignore[misc]
    def __init__(self, function: FunctionType, this: Any) -> None:
        self.function, self.this, self.typing_key = function, this, function
        self.is_trusted = not is_users(function.__module__)
        types.Type.__init__(self, f"{this}.{function.__name__}")

    @property
    def key(self) -> Any:
        return self.function, self.this

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return signature_of(self.function, (self.this, *arguments), keywords).as_method()

    def get_impl_key(self, signature: Any) -> Any:
        return _lowering_key(self.function)


typeof_impl.register(Function)(lambda function, context: function)
register_model(Function)(models.OpaqueModel)
register_model(Method)(handle_bound_function)
