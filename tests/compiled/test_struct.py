import copy
import ctypes
import enum
import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from routelab.compiled import (
    FloatGrid,
    Floats,
    Int16,
    Memory,
    Struct,
    Table,
    UInt8,
    Value,
    bit_length,
    call,
    call_c,
    machine_address,
    multiply_wrapping,
    named_arrays,
    native,
    shared_memory,
    trailing_zeros,
)


class Colour(enum.IntEnum):
    RED = 3


class Settings(BaseModel):
    gain: float = 2.5
    name: str = "only Python sees this"


class Pair(Value):
    small: UInt8
    signed: Int16


class Cell(Struct):
    count: int
    grid: FloatGrid

    @property
    def doubled(self):
        return 2 * self.count


def clamp(value, high=10):
    return min(value, high)


class Machine(Struct):
    step: int = 4
    pair: Pair
    values: Floats
    cell: Cell
    cells: tuple[Cell, ...]
    table: Table[Cell]
    settings: Settings
    callback: int

    def mix(self, amount: int) -> float:
        self.pair.small = 200
        self.pair.signed = -self.step
        self.values[1] = clamp(amount) + Colour.RED
        total = 0
        for cell in self.cells:
            total += cell.doubled
        return (self.pair.small - 201) * self.settings.gain + total + len(self.cells)

    def read(self, index: int) -> float:
        return self.values[index]

    def read_cell(self, index: int) -> int:
        return self.cell.count if index < 0 else self.cells[index].count

    def tally(self, key: int) -> int:
        is_new = key not in self.table
        cell = self.table[key]
        if is_new:
            cell.grid = self.table.memory.zeros((2, 3), np.float64)
        cell.count += 1
        cell.grid[1, 2] += 0.5
        return cell.count

    def keep_temporary(self) -> None:
        self.values = np.zeros(3)

    def refuse(self, number: int) -> None:
        if number < 0:
            raise ValueError("negative")
        self.step = number

    def call_back(self, number: int) -> None:
        call(self.callback, self, number)

    def call_out(self, number: int) -> int:
        return call_c(self.callback, number, True, 7)

    def bits(self, word: int) -> int:
        return multiply_wrapping(word, 0x7FEDCBA987654321) ^ bit_length(word) ^ trailing_zeros(word)


def machine():
    built = Machine()
    built.values = np.zeros(2)
    built.cells = (Cell(), Cell())
    built.cells[0].count, built.cells[1].count = 5, 7
    built.table = Table[Cell]()
    built.settings = Settings()
    return built


@pytest.mark.parametrize("form", [native, lambda method: method], ids=["compiled", "python"])
def test_every_kind_of_field_is_shared_with_python(form):
    built = machine()
    assert form(built.mix)(50) == -2.5 + 24 + 2
    assert (built.pair.small, built.pair.signed, built.values[1]) == (200, -4, 13)


@pytest.mark.parametrize("index", [2, -3, 10**12])
def test_an_index_out_of_range_raises(index):
    with pytest.raises(IndexError):
        native(machine().read)(index)
    with pytest.raises(IndexError):
        native(machine().read_cell)(abs(index))


def test_fields_that_were_never_set_raise():
    with pytest.raises(IndexError):
        native(Machine().read)(0)
    with pytest.raises(AttributeError, match=r"Machine\.cell was never set"):
        native(Machine().read_cell)(-1)


def test_an_array_that_would_dangle_is_refused():
    built = machine()
    with pytest.raises(ValueError, match="temporary array"):
        native(built.keep_temporary)()
    with pytest.raises(TypeError, match="from a Memory"):
        built.table[1].grid = np.zeros((1, 1))


def test_only_a_struct_that_python_made_keeps_other_attributes():
    made, table = Machine(), Table[Machine]()
    made.seen = {}
    item = table[1]
    item.pair = Pair()  # after which ctypes keeps something for the view too
    with pytest.raises(AttributeError, match="only annotated fields"):
        item.seen = {}
    with pytest.raises(TypeError, match="from a Memory"):
        item.values = np.zeros(2)


@pytest.mark.parametrize("array", [np.zeros(2, int), np.zeros((2, 2)), np.zeros(4)[::2], [0.0]])
def test_an_array_of_another_kind_is_refused(array):
    with pytest.raises(TypeError, match=r"Machine\.values must be"):
        Machine().values = array


def test_a_struct_cannot_be_copied_with_stale_addresses():
    with pytest.raises(TypeError, match="holds addresses"):
        copy.deepcopy(machine())


def test_a_call_by_address_runs_the_method_and_passes_on_its_exception():
    built = machine()
    built.callback = machine_address(built.refuse)
    native(built.call_back)(9)
    assert built.step == 9
    with pytest.raises(ValueError, match="negative"):
        native(built.call_back)(-1)


def test_a_c_function_can_be_called():
    function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)(lambda a, b, c: 100 * a + 10 * b + c)
    built = Machine()
    built.callback = ctypes.cast(function, ctypes.c_void_p).value
    assert native(built.call_out)(-5) == built.call_out(-5) == -483


@given(st.integers(1, 2**63 - 1))
def test_bit_operations_agree_with_python(word):
    built = Machine()
    assert native(built.bits)(word) == built.bits(word)


@given(st.lists(st.integers(-5, 40) | st.integers(-(2**63), 2**63 - 1), max_size=200))
def test_a_table_counts_as_a_dict_does(keys):
    built, expected = machine(), {}
    tally = native(built.tally)
    for position, key in enumerate(keys):
        expected[key] = expected.get(key, 0) + 1
        assert (tally if position % 3 else built.tally)(key) == expected[key]
    found = {key: (cell.count, cell.grid[1, 2]) for key, cell in built.table.items()}
    assert found == {key: (count, count / 2) for key, count in expected.items()}


def test_state_is_named_plain_arrays():
    built = machine()
    built.cell = Cell()
    native(built.tally)(7)
    state = named_arrays(built)
    assert state["table.7.grid"].tolist() == [[0, 0, 0], [0, 0, 0.5]]
    assert (state["cells.1.count"], state["step"], state["pair.small"]) == (7, 4, 0)
    assert not any(name.startswith("settings") for name in state)


def test_only_the_wanted_state_is_read():
    built = machine()  # whose `cell` is not set, and cannot be read
    built.tally(7)
    names = {"table.7.count", "pair.small", "pair.signed", "cells.1.count", "cells.1.grid"}
    assert named_arrays(built, ("table.*.count", "pair", "cells.1")).keys() == names


def test_python_keeps_alive_the_memory_that_it_looks_at():
    memory, table = Memory(), Table[Cell]()
    alive = [weakref.ref(memory), weakref.ref(table)]
    held = memory.zeros((2, 2), np.float64)[0], table[1]
    del memory, table
    assert all(each() is not None for each in alive)
    del held
    assert all(each() is None for each in alive)


def test_memory_is_shared_only_within_the_block():
    with shared_memory():
        one, other = Table[Cell](), Table[Cell]()
    assert one.memory is other.memory is not Memory()
    one[1].count, other[1].count = 5, 6
    assert (one[1].count, other[1].count) == (5, 6)


def test_memory_is_given_back():
    tracemalloc.start()
    memory = Memory()
    memory.allocate(10**7)
    held, _ = tracemalloc.get_traced_memory()
    del memory
    gc.collect()
    left, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held > 10**7 > 100 * left


GAIN = 2


def amplified(value):
    return GAIN * value


def test_a_class_defined_after_a_global_has_changed_sees_the_new_value(monkeypatch, tmp_path):
    def answer():
        class Thing(Struct):
            def work(self, value: int) -> int:
                return amplified(value)

        return native(Thing().work)(10)

    monkeypatch.setenv("ROUTELAB_CACHE", str(tmp_path))
    assert answer() == 20
    monkeypatch.setitem(globals(), "GAIN", 3)
    assert answer() == 30
