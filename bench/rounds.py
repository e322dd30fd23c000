"""Interleaved measurement. The first side, the baseline, is measured twice as an A/A control."""

import random
import statistics
from collections.abc import Callable, Mapping
from typing import TypeVar

CONTROL = "A/A"
Figures = dict[str, list[float]]
T = TypeVar("T")


def with_control(sides: Mapping[str, T]) -> dict[str, T]:
    return {**sides, CONTROL: next(iter(sides.values()))}


def take_turns(sides: Mapping[str, Callable[[], float]], rounds: int) -> Figures:
    figures: Figures = {name: [] for name in sides}
    for _ in range(rounds):
        for name in random.sample(list(sides), len(sides)):
            figures[name].append(sides[name]())
    return figures


def gain(over: list[float], under: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(over, under, strict=True))


def ratio(over: list[float], under: list[float]) -> str:
    """The median of the rounds' ratios, and its quartiles."""
    low, median, high = statistics.quantiles([a / b for a, b in zip(over, under, strict=True)])
    return f"{median:.2f} ({low:.2f}-{high:.2f})"


def show(title: str, figures: Figures, unit: str = "ms", scale: float = 1e3) -> None:
    """Each side as the baseline's cost over its own: above 1 is better."""
    (_, baseline), *others = figures.items()
    cells = [f"{name} {ratio(baseline, own)}" for name, own in others]
    print(
        f"{title:28}{statistics.median(baseline) * scale:9.4g} {unit}",
        *cells,
        sep="   ",
        flush=True,
    )
