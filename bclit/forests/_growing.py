"""The one tree grower that every forest uses."""

import numpy as np

from bclit.forests._compiled import (
    CONDITIONAL,
    DEPTH,
    END,
    EVENTS,
    FEATURE,
    GINI,
    HAZARD,
    INCIDENCE,
    LEAF,
    START,
    TO_LEFT,
    TO_MISSING,
    TO_RIGHT,
    Outcome,
    Settings,
    Trees,
    Views,
    draw_next,
    helper,
    kernel,
    random_below,
)
from bclit.forests._rules import WEIGHT
from bclit.forests._splitting import Scratch, new_scratch, split
from bclit.forests.batches import Batches


def grow(
    views: Views,
    outcome: Outcome,
    tickets: np.ndarray,
    settings: Settings,
    seeds: np.ndarray,
    n_jobs: int | None,
    verbose: int,
) -> Trees:
    """Grow one tree for each seed. A bag is drawn from ``tickets``, each of which names a row."""
    n = views.keys.shape[1]
    bag_size = min(settings.bag_size, n)  # in distinct rows
    members = np.zeros((len(seeds), bag_size), np.uint32)
    jumps = np.zeros((len(seeds), 0 if settings.rule == GINI else bag_size, 2))
    draws = np.zeros((len(seeds), n), np.uint8)
    cost = n * n.bit_length() * (settings.max_features + 10)
    batches = Batches(len(seeds), cost, n_jobs, "Growing trees", verbose)

    def grow_batch(batch: slice) -> tuple[np.ndarray, ...]:
        count, most_leaves = batch.stop - batch.start, bag_size // settings.min_leaf + 1
        room, roots = count * 2 * most_leaves, np.zeros(count + 1, np.int64)
        parts = np.empty((room, EVENTS + 1), np.int32), np.empty(room), np.empty(room)
        values = np.empty((room, len(settings.cause_weights)))
        trees = Trees(roots, *parts, values, members[batch], jumps[batch], draws[batch])
        scratch, lists = new_scratch(views, settings), np.empty((2, 2 * most_leaves), np.int64)
        own = seeds[batch].copy()
        _grow(views, outcome, tickets, settings, own, trees, scratch, lists, batches.stop)
        return roots[1:] - roots[:-1], *(part[: roots[-1]] for part in trees[1:5])

    if not _grow.overloads:
        grow_batch(slice(0, 0))  # compile in this thread, where Ctrl-C can stop it
    sizes, *parts = map(np.concatenate, zip(*batches.run(grow_batch), strict=True))
    return Trees._make([np.append(0, sizes.cumsum()), *parts, members, jumps, draws])


def joined(first: Trees, second: Trees) -> Trees:
    """One forest's trees followed by another's."""
    second = second._replace(roots=second.roots[1:] + first.roots[-1])
    return Trees._make(map(np.concatenate, zip(first, second, strict=True)))


@kernel
def _grow(
    views: Views,
    outcome: Outcome,
    tickets: np.ndarray,
    settings: Settings,
    seeds: np.ndarray,
    trees: Trees,
    scratch: Scratch,
    lists: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Nodes are ``waiting`` for a search, then ``ready`` to be divided or closed as leaves.

    Trees grow depth first. With a limit on leaves, every waiting node is searched before the best
    of the ready ones is divided.
    """
    nodes, waiting, ready, n_nodes = trees.nodes, lists[0], lists[1], np.int64(0)
    for tree in range(len(seeds)):
        state, members, draws = seeds[tree : tree + 1], trees.members[tree], trees.draws[tree]
        for i in range(len(scratch.features)):
            scratch.features[i] = settings.features[i]
        size = _draw_bag(tickets, settings, state, draws, members, scratch.positions[0])
        min_weight = 0.0
        for row in members[: size if settings.min_share else 0]:
            min_weight += draws[row] * outcome.weight[row] * settings.min_share * (1 - 1e-10)
        _add_node(trees, n_nodes, np.int64(0), size, np.int64(0))
        waiting[0], n_waiting, n_ready, n_leaves, n_nodes = n_nodes, 1, 0, 1, n_nodes + 1
        while n_waiting or n_ready:
            if stop[0]:
                return
            searching = n_waiting > 0 and (settings.max_leaves > 0 or n_ready == 0)
            if searching:
                n_waiting -= 1
                node = waiting[n_waiting]
            else:
                node = _take_best(ready[:n_ready], trees.statistics, settings.rule)
                n_ready -= 1
            start, end, depth = nodes[node, START], nodes[node, END], np.int64(nodes[node, DEPTH])
            rows, value = members[start:end], trees.values[node]
            if searching:
                for j in range(len(rows)):
                    scratch.terms[WEIGHT, j] = draws[rows[j]] * outcome.weight[rows[j]]
                feature, trees.cuts[node], gaps_left, n_left, trees.statistics[node] = split(
                    views, outcome, settings, rows, depth, min_weight, value, state, scratch
                )
                nodes[node, FEATURE] = feature
                if feature != LEAF:
                    # Until it has children, a node keeps these in the place of its links.
                    nodes[node, TO_LEFT], nodes[node, TO_MISSING] = n_left, gaps_left
                    ready[n_ready], n_ready = node, n_ready + 1
                    continue
            elif n_leaves != settings.max_leaves:
                line, step, middle = nodes[node], n_nodes - node, start + nodes[node, TO_LEFT]
                line[TO_LEFT], line[TO_RIGHT] = step, step + 1
                line[TO_MISSING] = step + 1 - line[TO_MISSING]
                _add_node(trees, n_nodes, np.int64(start), middle, depth + 1)
                _add_node(trees, n_nodes + 1, middle, np.int64(end), depth + 1)
                waiting[n_waiting], waiting[n_waiting + 1] = n_nodes + 1, n_nodes
                n_waiting, n_nodes, n_leaves = n_waiting + 2, n_nodes + 2, n_leaves + 1
                continue
            else:
                _reunite(rows, np.int64(nodes[node, TO_LEFT]), scratch.positions[0])
            nodes[node, FEATURE], nodes[node, TO_LEFT], nodes[node, TO_MISSING] = LEAF, 0, 0
            trees.cuts[node] = trees.statistics[node] = 0.0
            if settings.rule != GINI:
                jumps = trees.jumps[tree][start:end]
                nodes[node, EVENTS] = _close_leaf(rows, draws, outcome, jumps)
                for j in range(nodes[node, EVENTS]):
                    jump, row = jumps[j, settings.risk_curve], rows[j]
                    value[outcome.label[row] - 1] += jump * outcome.worth[row]
            needed = len(rows) if settings.rule == CONDITIONAL else nodes[node, EVENTS]
            for j, row in enumerate(rows[:needed]):
                if settings.rule == CONDITIONAL:
                    trees.jumps[tree, start + j, 0] = draws[row] * outcome.weight[row]
                rows[j] = outcome.step[row] * (len(value) + 1) + outcome.label[row]
            for j in range(needed, len(rows)):
                rows[j] = 0
        trees.roots[tree + 1] = n_nodes


@helper
def _add_node(trees: Trees, node: int, start: int, end: int, depth: int) -> None:
    line = trees.nodes[node]
    line[TO_LEFT] = line[TO_RIGHT] = line[EVENTS] = 0
    line[START], line[END], line[DEPTH] = start, end, depth
    for k in range(trees.values.shape[1]):
        trees.values[node, k] = 0.0


@helper
def _take_best(ready: np.ndarray, statistics: np.ndarray, rule: int) -> int:
    """Give the node with the strongest split, and put the last of the list in its place."""
    sign, pick = -1.0 if rule == CONDITIONAL else 1.0, 0
    for i in range(1, len(ready)):
        if sign * statistics[ready[i]] > sign * statistics[ready[pick]]:
            pick = i
    node, ready[pick] = ready[pick], ready[-1]
    return node


@helper
def _draw_bag(
    tickets: np.ndarray,
    settings: Settings,
    state: np.ndarray,
    draws: np.ndarray,
    members: np.ndarray,
    pool: np.ndarray,
) -> int:
    """Count each row's draws, list the drawn rows in order, and return how many they are."""
    if settings.replace:
        for _ in range(settings.bag_size):
            draws[tickets[random_below(state, len(tickets))]] += 1
    else:
        for i in range(len(tickets)):
            pool[i] = tickets[i]
        for i in range(settings.bag_size):
            draws[draw_next(pool, i, len(tickets), state)] = 1
    size = 0
    for row in range(len(draws)):
        if size < len(members):
            members[size] = row
        size += draws[row] > 0
    return size


@helper
def _reunite(rows: np.ndarray, n_left: int, spare: np.ndarray) -> None:
    """Merge the two sides of a split that is not made, back into time order."""
    for j in range(n_left):
        spare[j] = rows[j]
    left, right = 0, n_left
    while left < n_left:
        from_right = right < len(rows) and rows[right] < spare[left]
        rows[left + right - n_left] = rows[right] if from_right else spare[left]
        left, right = left + (not from_right), right + from_right


@helper
def _close_leaf(rows: np.ndarray, draws: np.ndarray, outcome: Outcome, jumps: np.ndarray) -> int:
    """Move the events to the front, record the steps of the curves there, and count them.

    With one cause, the Aalen-Johansen steps of INCIDENCE are the drops of Kaplan-Meier.
    """
    remaining = 0.0
    for row in rows:
        remaining += draws[row] * outcome.weight[row]
    survival, before, at_risk, latest, n_events = 1.0, 1.0, remaining, -1, 0
    for j in range(len(rows)):
        row, weight = rows[j], draws[rows[j]] * outcome.weight[rows[j]]
        if outcome.label[row]:
            if outcome.step[row] != latest:
                latest, before, at_risk = (
                    outcome.step[row],
                    max(survival, 0.0),
                    max(remaining, weight),
                )
            jumps[n_events, HAZARD] = weight / at_risk
            jumps[n_events, INCIDENCE] = before * weight / at_risk
            survival -= jumps[n_events, INCIDENCE]
            rows[j], rows[n_events] = rows[n_events], row
            n_events += 1
        remaining -= weight
    return n_events
