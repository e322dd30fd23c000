"""An application: RapidOCR reads the pages from FIRST up to LAST, and prints their lines.

The pages are drawn here, with text from Python's reference manual, in changing sizes and fonts.
"""

import importlib
import random
import sys
import textwrap
from pydoc_data.topics import topics
from typing import Any

import numpy as np


def page(number: int) -> Any:
    cv2, draw = importlib.import_module("cv2"), random.Random(number)
    prose = " ".join(" ".join(topics.values()).encode("ascii", "ignore").decode().split())
    start = draw.randrange(len(prose) - 1000)
    lines = textwrap.wrap(prose[start : start + 1000], draw.randrange(28, 40))[:12]
    image = np.full((740, draw.randrange(740, 900), 3), draw.randrange(215, 256), np.uint8)
    font = draw.choice(
        [cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX]
    )
    for row, text in enumerate(lines):
        cv2.putText(image, text, (20, 50 + 58 * row), font, 0.95, (draw.randrange(60),) * 3, 2)
    return image


if __name__ == "__main__":
    reader = importlib.import_module("rapidocr").RapidOCR()
    for number in range(*map(int, sys.argv[1:])):
        print(*reader(page(number)).txts, sep="\n")
