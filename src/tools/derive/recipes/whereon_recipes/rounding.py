"""Rounds weights to int8 so that their sums are exact on every CPU.

Without VNNI, x86 adds two neighbouring products in 16 bits. That cannot saturate as long as two
neighbouring weights add up to at most 128. Here the rows are in the order in which they are summed.
"""

import numpy as np

from .editing import Array

BLOCK = 64
DOUBT = 0.3
"""How far a few hundred rows are distrusted in what they say of how channels move together."""
WIDEST = 1536
"""Of the channels whose errors are settled together. The time grows by their cube, and more of
them hardly lower the error."""


def steps_for(weights: Array) -> Array:
    """The smallest step for each column. It leaves room for plain rounding."""
    pairs = np.abs(weights[1:] + weights[:-1]).max(0, initial=0)
    steps: Array = np.maximum(np.maximum(np.abs(weights).max(0), pairs) / 127, np.float32(1e-20))
    return steps


def _feedback(inputs: Array) -> Array:
    """How much of each channel's error the later channels can make up for."""
    inputs = inputs / (np.abs(inputs).max(initial=0) + np.float32(1e-20))
    moments = inputs.T @ inputs
    energy = moments.diagonal().copy()
    np.fill_diagonal(moments, energy + DOUBT * (energy + np.median(energy)) + 1e-6)
    upper: Array = np.linalg.cholesky(moments[::-1, ::-1])[::-1, ::-1]
    return np.ascontiguousarray((upper / upper.diagonal()).T)


def round_with_feedback(weights: Array, inputs: Array) -> Array:
    """Each row makes up for the rounding of the rows before it, as far as `inputs` allow.

    The method is that of the GPTQ paper. `weights` are in steps, and are overwritten.
    """
    small, before = np.empty(weights.shape, np.int8), np.zeros(weights.shape[1], np.float32)
    for start in range(0, len(weights), WIDEST):
        errors = weights[start : start + WIDEST]
        feedback = _feedback(inputs[:, start : start + WIDEST])
        for first in range(0, len(errors), BLOCK):
            block = slice(first, first + BLOCK)
            wanted = errors[block] + feedback[block, :first] @ errors[:first]
            for row, value in enumerate(wanted, first):
                value += feedback[row, first:row] @ errors[first:row]
                pair = np.rint(value, value).clip(-127, 127, value) + before
                small[start + row] = before = pair.clip(-128, 128, pair) - before
                errors[row] -= before
    return small
