"""Building a plan's routers and ports, and joining them."""

import numpy as np

from routelab.compiled import Block, Ints, Memory, address_of, side_by_side
from routelab.runtime.plan import Plan
from routelab.runtime.port import Port
from routelab.runtime.random import Random
from routelab.runtime.router import PORT_BITS, Desk
from routelab.runtime.stack import Stack


def wire_up(
    plan: Plan, seed: int, desk: Desk, port_class: type[Port]
) -> tuple[tuple[Stack, ...], tuple[Port, ...]]:
    """The routers, as yet without layers, and each link's sending port."""
    links, count = plan.links, len(plan.routers)
    routers, ports = side_by_side(Stack, count), side_by_side(port_class, len(links))
    order, starts = links.by_router(count)
    for number, router in enumerate(routers):
        own = slice(starts[number], starts[number + 1])
        router.id, router.router_count, router.diameter = number, count, plan.diameter
        router.ports = Block[Port].of(ports[own])
        vars(router)["its ports"] = ports[own]  # which a block does not keep alive
        router.random = Random(seed, "router", plan.routers[number])
        router._desk = desk
        router._neighbours = _hash_table(links.target[order[own]].tolist())

    ports = tuple(ports[place] for place in np.argsort(order))
    numbers = links.port_numbers(count)
    for link, port in enumerate(ports):
        port.neighbour, port.bandwidth, port.is_up = links.target[link], links.bandwidth[link], True
        port.queue_limit, port.queue_in_bytes = links.queue_limit[link], links.queue_in_bytes[link]
        port._link, port._far_port = link, numbers[link ^ 1]
        port._far_router = address_of(routers[port.neighbour])
        port._random = Random(seed, "marks", *plan.ends_of(link))
    return routers, ports


def _hash_table(neighbours: list[int]) -> Ints:
    size = 1
    while len({neighbour % size for neighbour in neighbours}) < len(set(neighbours)):
        size *= 2
    table = Memory().zeros((size,), np.int64)
    table[:] = -1
    for port, neighbour in enumerate(neighbours):
        table[neighbour % size] = neighbour << PORT_BITS | port
    return table
