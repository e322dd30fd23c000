"""Makes the onnxruntime package pretend to have accelerators, with their strict parsers.

It computes on the CPU. fakes/provider_options.txt has the options that each provider takes.
"""

import re
from pathlib import Path
from types import SimpleNamespace

TABLE = Path(__file__).with_name("fakes") / "provider_options.txt"
CPU = "CPUExecutionProvider"


def rules(provider, interface):
    """Each key's patterns of values."""
    found = {}
    for line in TABLE.read_text().splitlines():
        if line.split()[:2] in ([provider, interface], [provider, "both"]):
            values, *keys = line.split()[2:]
            for key in keys:
                found.setdefault(key, []).append(
                    {"int": r"-?\d+", "text": ".*"}.get(values, values)
                )
    return found


def takes(provider, interface, key, value):
    known = rules(provider, interface)
    patterns = known.get(key, known.get("*", [] if known else [".*"]))
    return any(re.fullmatch(pattern, value) for pattern in patterns)


def pretend(*names, unknown_keys=()):
    """Before the first session. Returns a list that gets each load's {provider: options}."""
    import onnxruntime
    from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession

    offered = [f"{name}ExecutionProvider" for name in names]
    create = InferenceSession._create_inference_session
    assigned = InferenceSession.get_provider_graph_assignment_info
    loads = []

    def load(session, providers, provider_options, *rest):
        asked = dict(each for each in providers or () if each[0] in offered)
        for name, options in asked.items():
            for key, value in options.items():
                short = name.removesuffix("ExecutionProvider")
                if key in unknown_keys or not takes(short, "python", key, str(value)):
                    raise RuntimeError(f"Invalid {short} EP option: {key}={value}")
        create(session, [CPU], None, *rest)
        session._providers = [*asked, CPU]
        loads.append(asked)

    def claimed(session):
        groups = assigned(session)
        return [
            SimpleNamespace(ep_name=session._providers[0], get_nodes=g.get_nodes) for g in groups
        ]

    onnxruntime.get_available_providers = lambda: [*offered, CPU]
    InferenceSession._create_inference_session = load
    InferenceSession.get_provider_graph_assignment_info = claimed
    return loads
