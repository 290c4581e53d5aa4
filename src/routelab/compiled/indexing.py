"""Compiling routelab's own functions, in which an index under 0 is an error.

Counting from the end would hide a mistake, and costs time at every use of an array.
"""

from typing import Any

from numba import types
from numba.core import cgutils, compiler, lowering, typed_passes
from numba.core.compiler_machinery import register_pass


class _StrictIndexLower(lowering.Lower):  # type: ignore[misc]
    def lower_getitem(
        self, result: Any, expression: Any, array: Any, index: Any, *rest: Any
    ) -> Any:
        self._refuse_negative(array, index)
        return super().lower_getitem(result, expression, array, index, *rest)

    def lower_setitem(self, array: Any, index: Any, *rest: Any) -> Any:
        self._refuse_negative(array, index)
        return super().lower_setitem(array, index, *rest)

    def _refuse_negative(self, array: Any, index: Any) -> None:
        if not isinstance(self.typeof(array.name), types.Array):
            return
        kind, value = self.typeof(index.name), self.loadvar(index.name)
        parts = [(kind, value)]
        if isinstance(kind, types.BaseTuple):
            parts = list(zip(kind, cgutils.unpack_tuple(self.builder, value), strict=True))
        for kind, value in parts:
            if isinstance(kind, types.Integer) and kind.signed:
                with cgutils.if_unlikely(self.builder, cgutils.is_neg_int(self.builder, value)):
                    self.call_conv.return_user_exc(
                        self.builder, IndexError, ("index is out of bounds",)
                    )


def compiler_with(lower: type[Any]) -> type[Any]:
    """numba's compiler, with `lower` to write the instructions."""

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
        _name = lower.__name__
        lowering_class = lower

    class Compiler(compiler.CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            pipeline.passes = [
                (Lowering if each is typed_passes.NativeLowering else each, description)
                for each, description in pipeline.passes
            ]
            pipeline.finalize()
            return [pipeline]

    return Compiler


StrictIndexCompiler = compiler_with(_StrictIndexLower)
