import heapq
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from routelab.compiled import Frontier, Struct, native


class Driver(Struct):
    frontier: Frontier
    distance: float

    def __init__(self) -> None:
        self.frontier = Frontier()

    def push(self, distance: float, node: int) -> None:
        self.frontier.push(distance, node)

    def pop(self) -> int:
        self.distance, node = self.frontier.pop()
        return node


entries = st.tuples(st.sampled_from([0.0, 1.0, 1.5, math.inf]) | st.floats(0, 9), st.integers(0, 9))


@given(st.lists(st.tuples(st.lists(entries, max_size=40), st.integers(0, 40))), st.booleans())
def test_it_gives_what_heapq_gives(rounds, is_compiled):
    driver, heap = Driver(), []
    push, pop = (native(each) if is_compiled else each for each in (driver.push, driver.pop))
    for pushed, popped in rounds:
        for entry in pushed:
            push(*entry)
            heapq.heappush(heap, entry)
        for _ in range(min(popped, len(heap))):
            node = pop()
            assert (driver.distance, node) == heapq.heappop(heap)
        assert len(driver.frontier) == len(heap)


def test_an_empty_one_gives_nothing():
    driver = Driver()
    driver.push(1.0, 1)
    driver.frontier.clear()
    with pytest.raises(IndexError, match="empty"):
        native(driver.pop)()
