"""Compiling a user's function so that it fails where plain Python would, and says where.

Left to itself numba reads a variable that was never set as 0, cuts a float down to fit a whole
number, gives NaN for the root of -1, and loops for ever. The cost of these checks falls on users'
functions alone.
"""

import math
import operator
import random
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir, lowering
from numba.core.analysis import compute_cfg_from_blocks

from routelab.compiled import rules
from routelab.compiled.functions import write_method_call
from routelab.compiled.indexing import compiler_with
from routelab.compiled.numba_types import StructType
from routelab.compiled.places import FAULT_SYMBOL, Place
from routelab.compiled.refusals import refusal

MOST_TURNS = 10**8
"""Of all the loops in one call of one function."""
_TO_WHOLE = (int, round, math.floor, math.ceil, math.trunc)
_WORD = cgutils.intp_t


class _CheckingLower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        code = self.func_ir.func_id.code
        self._loop_starts = compute_cfg_from_blocks(self.blocks).loops().keys()
        self._turns = cgutils.alloca_once_value(self.builder, _WORD(0))
        self._is_set = {
            name: cgutils.alloca_once_value(self.builder, cgutils.false_bit)
            for name in code.co_varnames
            if name not in (*self.func_ir.arg_names, *code.co_cellvars)
        }

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        self._starts_loop = any(self.blocks[label] is block for label in self._loop_starts)

    def lower_inst(self, statement: Any) -> None:
        try:
            self._lower_with_checks(statement)
        except Exception as error:
            vars(error)["loc"] = statement.loc
            raise

    def _lower_with_checks(self, statement: Any) -> None:
        first, later = self.builder.block, len(self.function.blocks)
        self._count_turn()
        self._check_variables(statement)
        expression = statement.value if isinstance(statement, ir.Assign) else None
        if isinstance(statement, ir.SetAttr):
            self._check_assignment(statement)
        elif isinstance(expression, ir.Expr):
            self._check_expression(expression)
        elif isinstance(expression, ir.Global | ir.FreeVar):
            _refuse_other_randomness(expression.value)
        super().lower_inst(statement)
        if not isinstance(statement, ir.Return):
            for block in (first, *self.function.blocks[later:]):
                if isinstance(block.terminator, llvm.Ret):  # so an exception leaves by it
                    self._note_place(block)

    def lower_call(self, result_type: Any, call: Any) -> Any:
        result = super().lower_call(result_type, call)
        function = getattr(self.typeof(call.func.name), "typing_key", None)
        if getattr(function, "__module__", "") == "math" and isinstance(result_type, types.Float):
            fails = self.builder.not_(self._is_within(result, math.inf))
            for argument in call.args:
                if isinstance(self.typeof(argument.name), types.Float):
                    is_finite = self._is_within(self.loadvar(argument.name), math.inf)
                    fails = self.builder.and_(fails, is_finite)
            self._raise_if(fails, ValueError, "math domain or range error")
        return result

    def _note_place(self, block: Any) -> None:
        """Unless a function further in has done so."""
        place = Place(self.loc.filename, self.loc.line, self.func_ir.func_id.code.co_name)
        builder = llvm.IRBuilder(block)
        builder.position_before(block.terminator)
        slot = self.module.globals.get(FAULT_SYMBOL)
        slot = slot or llvm.GlobalVariable(self.module, cgutils.voidptr_t, FAULT_SYMBOL)
        text = cgutils.make_bytearray(place.encoded().encode() + b"\0")
        constant = cgutils.global_constant(self.module, self.module.get_unique_name("place"), text)
        noted, own = builder.load(slot), builder.bitcast(constant, cgutils.voidptr_t)
        builder.store(builder.select(cgutils.is_null(builder, noted), own, noted), slot)

    def _raise_if(self, condition: Any, kind: type[Exception], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.call_conv.return_user_exc(self.builder, kind, (message,))

    def _count_turn(self) -> None:
        if self._starts_loop:
            self._starts_loop = False
            turns = self.builder.add(self.builder.load(self._turns), _WORD(1))
            self.builder.store(turns, self._turns)
            message = f"it never returns: this loop has gone round {MOST_TURNS:,} times"
            self._raise_if(
                self.builder.icmp_signed(">", turns, _WORD(MOST_TURNS)), RuntimeError, message
            )

    def _check_variables(self, statement: Any) -> None:
        """numba splits a variable `x` into `x.1` and so on, and copies between those."""
        used, target = statement.list_vars(), None
        if isinstance(statement, ir.Assign):
            target, value = _plain_name(statement.target), statement.value
            is_copy = isinstance(value, ir.Var) and _plain_name(value) == target
            if is_copy or (isinstance(value, ir.Expr) and value.op in ("null", "undef")):
                return
            used = [each for each in used if each is not statement.target]
        for name in sorted(self._is_set.keys() & set(map(_plain_name, used))):
            is_unset = self.builder.not_(self.builder.load(self._is_set[name]))
            self._raise_if(is_unset, UnboundLocalError, f"{name!r} has no value here")
        if target in self._is_set:
            self.builder.store(cgutils.true_bit, self._is_set[target])

    def _check_assignment(self, statement: Any) -> None:
        owner, given = self.typeof(statement.target.name), self.typeof(statement.value.name)
        if not isinstance(owner, StructType) or statement.attr not in owner.cls.layout:
            return
        cls, name, field = owner.cls, statement.attr, owner.cls.layout[statement.attr]
        if field.is_read_only:
            raise refusal(rules.read_only(cls, name))
        wanted = self.fndesc.calltypes[statement].args[1]
        if not self.context.typing_context.can_convert(given, wanted):
            raise refusal(f"{cls.__name__}.{name} holds {wanted}, and this is {given}.")
        self._check_use(statement.target)
        if field.bounds is None:
            return
        if isinstance(given, types.Float):
            raise refusal(rules.not_whole(f"{cls.__name__}.{name}"))
        value = self._as(statement.value, types.int64)
        below = self.builder.icmp_signed("<", value, _WORD(field.bounds[0]))
        above = self.builder.icmp_signed(">", value, _WORD(field.bounds[1]))
        message = rules.does_not_fit(cls, name, field.bounds)
        self._raise_if(self.builder.or_(below, above), OverflowError, message)

    def _check_expression(self, expression: Any) -> None:
        if expression.op == "getattr":
            self._check_use(expression.value)
            owner = self.typeof(expression.value.name)
            if isinstance(owner, types.Module):
                _refuse_other_randomness(owner.pymod)
        elif expression.op == "call":
            function = self.typeof(expression.func.name)
            for argument in expression.list_vars():
                if getattr(function, "is_trusted", False):
                    self._check_use(argument)
                is_float = isinstance(self.typeof(argument.name), types.Float)
                if is_float and getattr(function, "typing_key", None) in _TO_WHOLE:
                    fits = self._is_within(self.loadvar(argument.name), 2.0**63)
                    message = "this float is NaN, infinite or too large for a whole number"
                    self._raise_if(self.builder.not_(fits), OverflowError, message)
        elif expression.op in ("binop", "inplace_binop"):
            self._check_arithmetic(expression.fn, expression.lhs, expression.rhs)

    def _check_arithmetic(self, operation: Any, left: Any, right: Any) -> None:
        if not all(isinstance(self.typeof(each.name), types.Integer) for each in (left, right)):
            return
        first, second = self._as(left, types.int64), self._as(right, types.int64)
        if operation in (operator.mul, operator.imul):
            overflows = self.builder.extract_value(
                self.builder.smul_with_overflow(first, second), 1
            )
            self._raise_if(overflows, OverflowError, "the product is over 64 bits. Use floats")
        elif operation in (operator.pow, operator.ipow):
            is_negative = self.builder.icmp_signed("<", second, _WORD(0))
            message = "a whole number to a negative power. Make it a float, as in 2.0 ** n"
            self._raise_if(is_negative, ValueError, message)

    def _check_use(self, variable: Any) -> None:
        """A struct may have a method `_check_use`, to raise when it must be left alone."""
        owner = self.typeof(variable.name)
        if isinstance(owner, StructType) and hasattr(owner.cls, "_check_use"):
            values = [self.loadvar(variable.name)]
            write_method_call(self.context, self.builder, owner.cls._check_use, [owner], values)

    def _as(self, variable: Any, wanted: Any) -> Any:
        value, given = self.loadvar(variable.name), self.typeof(variable.name)
        return self.context.cast(self.builder, value, given, wanted)

    def _is_within(self, value: Any, bound: float) -> Any:
        under = self.builder.fcmp_ordered("<", value, value.type(bound))
        return self.builder.and_(under, self.builder.fcmp_ordered(">", value, value.type(-bound)))


def _plain_name(variable: Any) -> str:
    return str(variable.name.partition(".")[0])


def _refuse_other_randomness(thing: Any) -> None:
    """numba has a generator of its own behind these, which no seed reaches."""
    is_method = isinstance(getattr(thing, "__self__", None), random.Random | np.random.RandomState)
    if is_method or thing is random or thing is np.random:
        raise refusal("these draws would not follow the run's seed. Use router.random.")


CheckingCompiler = compiler_with(_CheckingLower)
