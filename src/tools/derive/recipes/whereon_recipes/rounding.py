"""Rounds weights to int8 so that their sums are exact on every CPU.

Without VNNI, x86 adds two neighbouring products in 16 bits. That cannot saturate as long as two
neighbouring weights add up to at most 128. Here the rows are in the order in which they are summed.
"""

import numpy as np

from .editing import Array

BLOCK = 64
DOUBT = 0.3
"""How far a few hundred rows are distrusted in what they say of how channels move together."""
WIDEST = 8192
"""Of the channels whose errors are settled together, which takes memory by their square."""


def steps_for(weights: Array) -> Array:
    """The smallest step for each column. It leaves room for plain rounding."""
    pairs = np.abs(weights[1:] + weights[:-1]).max(0, initial=0)
    steps: Array = np.maximum(np.maximum(np.abs(weights).max(0), pairs) / 127, np.float32(1e-20))
    return steps


def _feedback(inputs: Array) -> Array:
    """How much of each channel's error the later channels can make up for.

    It is the Cholesky factor of their moments, from the last channel back. NumPy would work in
    double precision, so it only gets the blocks on the diagonal.
    """
    inputs = inputs / (np.abs(inputs).max(initial=0) + np.float32(1e-20))
    energy = np.square(inputs).sum(0)
    doubt = DOUBT * (energy + np.median(energy)) + 1e-6
    factor = np.zeros((len(energy),) * 2, np.float32)
    for first in reversed(range(0, len(energy), BLOCK)):
        block = slice(first, end := first + BLOCK)
        rest = inputs[:, block].T @ inputs[:, :end] - factor[end:, block].T @ factor[end:, :end]
        upper = np.linalg.cholesky((rest[:, block] + np.diag(doubt[block]))[::-1, ::-1])[::-1, ::-1]
        factor[block, block] = upper.T
        factor[block, :first] = np.linalg.inv(upper) @ rest[:, :first]
    factor /= factor.diagonal().copy()[:, None]
    return factor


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
