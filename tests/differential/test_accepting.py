"""A form that is damaged in one part of one output passes no bound, and an intact one passes."""

import numpy as np
import onnx
import pytest
from graphs import generate, session
from onnx import helper, numpy_helper

VERIFY = "verify form.onnx -i cases --reference model=model.onnx --runs 1 --opt-level none"
BOUNDS = ("--accept error=0.02", "--accept cosine=0.998", "--accept worst_cosine=0.998", "")

# The seeds whose small part the judge does not tell apart, by the limits that the manual states.
HIDDEN = {
    668: "large channels come within 8 times of it",
    1071: "it and a large channel lie between 0 and 1",
    **dict.fromkeys((702, 988, 1293, 1922), "it has fewer than four values other than zero"),
}


class Joining:
    """Adds an output that joins a large and a small copy of one of the graph's own."""

    def __init__(self, graph, cases):
        self.graph, draw = graph, np.random.default_rng([graph.seed, 1])
        opened = session(graph.model)
        self.name = graph.model.graph.output[-1].name
        values = [opened.run([self.name], case)[0] for case in cases]
        flat = np.concatenate([value.ravel() for value in values]).astype(np.float64)
        self.size = np.sqrt(np.mean(flat**2))
        self.suits = values[0].dtype == np.float32 and 1e-20 < self.size < 1e20
        self.large, self.small = draw.choice([(320, 1), (1e4, 3), (1e9, 5), (40, 0.1), (3, 1e-3)])
        self.axis = int(draw.integers(max(1, values[0].ndim)))
        self.copies, self.small_first = int(draw.choice([1, 4])), draw.random() < 0.5
        self.damage = draw.choice(["zeroed", "scaled", "shifted", "negated"])

    def save(self, path, damaged=False, rounding=1):
        model = onnx.ModelProto.FromString(self.graph.model.SerializeToString())
        factor = {"zeroed": 0, "scaled": 1.2, "negated": -1}.get(self.damage, 1) if damaged else 1
        constants = {
            "to_large": self.large / self.size * rounding,
            "to_small": self.small / self.size * factor / rounding,
            "shift": self.small * 0.2 * (damaged and self.damage == "shifted"),
        }
        for name, value in constants.items():
            model.graph.initializer.append(numpy_helper.from_array(np.float32(value), name))
        pieces = ["large"] * self.copies
        pieces.insert(0 if self.small_first else len(pieces), "small")
        model.graph.node.extend([
            helper.make_node("Mul", [self.name, "to_large"], ["large"]),
            helper.make_node("Mul", [self.name, "to_small"], ["unshifted"]),
            helper.make_node("Add", ["unshifted", "shift"], ["small"]),
            helper.make_node("Concat", pieces, ["joined"], axis=self.axis),
        ])  # fmt: skip
        model.graph.output.append(helper.make_tensor_value_info("joined", 1, None))
        onnx.save(model, path)

    def __str__(self):
        return f"{self.small} beside {self.large} on axis {self.axis}, {self.damage}\n{self.graph}"


@pytest.mark.seeds(12, 2000)
def test_damage_to_the_small_part_of_an_output_is_found(whereon, tmp_path, seed):
    is_hidden = seed in HIDDEN
    while True:
        graph = generate(seed)
        cases = graph.cases(6)
        if (joining := Joining(graph, cases)).suits:
            break
        seed += 1_000_003
    (tmp_path / "cases").mkdir()
    for index, case in enumerate(cases):
        np.savez(tmp_path / f"cases/{index}.npz", **case)
    joining.save(tmp_path / "model.onnx")

    joining.save(tmp_path / "form.onnx", rounding=1.0005)
    for bound in (" ".join(BOUNDS), ""):
        intact = whereon(VERIFY, bound)
        assert intact.returncode == 0, f"{intact.stderr}{joining}"
    joining.save(tmp_path / "form.onnx", damaged=True)
    verdicts = [whereon(VERIFY, bound) for bound in BOUNDS]
    missed = [each for each in verdicts if each.returncode != 1 or "'joined'" not in each.stderr]
    assert bool(missed) is is_hidden, f"{missed}\n{joining}"
