"""Bring the state of a forest that an earlier release pickled up to date."""

from typing import Any

import numpy as np

from bclit.forests._compiled import END, START, TO_LEFT, TO_MISSING, TO_RIGHT


def upgraded(state: dict[str, Any], pools_members: bool) -> dict[str, Any]:
    """Format 1 knew no missing values. In formats 1 and 2, a leaf named its members by row."""
    state = dict(state)
    if "trees_" in state:
        trees = state.pop("trees_")
        nodes, own = np.insert(trees.nodes, TO_MISSING, 0, axis=1), np.arange(len(trees.nodes))
        size = nodes[:, END] - nodes[:, START]
        left_larger = 2 * size[own + nodes[:, TO_LEFT]] > size
        nodes[:, TO_MISSING] = np.where(left_larger, nodes[:, TO_LEFT], nodes[:, TO_RIGHT])
        state["_trees"], state["_width"] = trees._replace(nodes=nodes), state["n_features_in_"]
        state["_training"] = state.pop("_columns"), state.pop("_order")
    outcome, weight, trees = state.pop("_outcome"), state.pop("_given_weight"), state["_trees"]
    if state["_training"] is not None:
        state["_training"] = *state["_training"][:2], outcome, weight
    if trees.jumps.size:
        rows, jumps = trees.members, trees.jumps.copy()
        if pools_members:
            jumps[..., 0] = np.take_along_axis(trees.draws, rows, 1) * outcome.weight[rows]
        codes = outcome.step * (trees.values.shape[1] + 1) + outcome.label
        state["_trees"] = trees._replace(members=codes[rows], jumps=jumps)
        state["_n_steps"] = len(state["event_times_"]) + 1
    return {name: x for name, x in state.items() if name not in ("_bag_tickets", "is_event_time_")}
