"""Small valid graphs, drawn from a seed, to hold anything against plain onnxruntime.

    @pytest.mark.seeds(20, 2000)  # so many in `make test`, and in `make test-differential`
    def test_something(seed):
        graph = generate(seed)
        for case in graph.cases(3):
            expected = run(graph.model, case)

`--seeds 17:18` chooses the seeds, and `print(graph)` shows one. The steps are in steps.py.
"""

from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from drawing import Drawing
from steps import KINDS, STEPS


@dataclass
class Graph:
    """Its input `x` is an image or rows. `ids` is int64 and `mask` is bool, where it has them."""

    seed: int
    model: onnx.ModelProto
    magnitude: float
    """Of `x`."""

    def cases(self, count, seed=0):
        """Inputs of the same kind and of different shapes. Another `seed` gives fresh ones."""
        draw = np.random.default_rng([self.seed, seed])
        return [self._case(draw) for _ in range(count)]

    def _case(self, draw):
        sizes = {"n": draw.choice([1, 2, 5]), "t": draw.choice([1, 3, 8, 33])}
        sizes |= {side: draw.choice([4, 7, 12, 19]) for side in "hw"}
        case = {}
        for value in self.model.graph.input:
            shape = [d.dim_value or sizes[d.dim_param] for d in value.type.tensor_type.shape.dim]
            if value.name == "ids":
                largest = draw.choice([100, 5000, 2**24 + 999, 2**31 - 1], shape)
                case["ids"] = draw.integers(0, largest, dtype=np.int64)
            elif value.name == "mask":
                case["mask"] = draw.random(shape) < 0.7
                case["mask"][..., 0] = True
            else:
                case["x"] = draw.normal(0, self.magnitude, shape).astype(np.float32)
        return case

    def __str__(self):
        bare = onnx.ModelProto.FromString(self.model.SerializeToString())
        del bare.graph.initializer[:]
        return f"seed {self.seed}, x near {self.magnitude:g}\n{onnx.printer.to_text(bare)}"


def generate(seed, kinds=KINDS):
    """A graph with at least one layer of weights, and other steps of these `kinds`."""
    draw = np.random.default_rng(seed)
    drawing = Drawing(draw, opset=int(draw.integers(9, 24)))
    magnitude = drawing.pick(1e-3, 0.1, 1.0, 1.0, 1.0, 30.0, 255.0, 1e4)
    value = drawing.start(is_image=draw.random() < 0.5, size=magnitude)
    order = [drawing.pick(*kinds) for _ in range(draw.integers(2, 9))]
    order.insert(draw.integers(len(order)), "layer")
    for kind in order:
        value = drawing.pick(*STEPS[kind])(drawing, value)
        drawing.earlier.append(value)
    if draw.random() < 0.25:
        drawing.output(drawing.pick(*drawing.earlier[1:]))
    drawing.output(value)
    return Graph(seed, drawing.model(), magnitude)


def session(model, optimised=False):
    """Plain onnxruntime, on a model or a file. Unoptimised, it does just what the graph says."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def run(model, case):
    """The outputs by their names."""
    opened = session(model)
    return dict(zip((o.name for o in opened.get_outputs()), opened.run(None, case), strict=True))
