"""usage: run.py [--sample MODULES] [--update] [BACKEND...]

Through ort, whereon must pass every case that Python's onnxruntime passes. The other backends must
fail exactly the cases in their lists of known failures, which --update rewrites. None may crash,
or give wrong numbers where onnxruntime gives right ones, whatever its list says, nor on the cases
in the form that an exporter gives them.
"""

import argparse
import os
import signal
import sys
from collections import Counter
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ["RUST_BACKTRACE"] = "0"  # each refusal would take far longer than its case

from cases import as_exported, collect, outcome

TIME_LIMIT = 30


def depends_on_the_cpu(backend, name):
    """OpenVINO rounds a bfloat16 tensor differently where the CPU has instructions for that."""
    return backend == "openvino" and ("bf16" in name or "bfloat16" in name.lower())


def opener(engine):
    if engine == "onnxruntime":
        import onnxruntime

        onnxruntime.set_default_logger_severity(4)

        def open_plain(model):
            session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
            return lambda inputs: session.run(None, inputs)

        return open_plain

    import whereon

    def open_session(model):
        session = whereon.Session(model, backend=engine, device="cpu", cache="off")
        return lambda inputs: list(session.run(inputs).values())

    return open_session


def outcomes(engine, cases):
    """A child runs the cases; where it dies, that case has crashed and another takes over."""
    results = {}
    while left := [name for name in cases if name not in results]:
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            open_session = opener(engine)
            for name in left:
                signal.alarm(TIME_LIMIT)  # a hang counts as a crash
                os.write(writing, f"{outcome(cases[name], open_session)}\n".encode())
            os._exit(0)
        os.close(writing)
        with open(reading) as answers:
            results.update(zip(left, [*answers.read().split(), "crashed"], strict=False))
        os.waitpid(child, 0)
    return results


def counts(results):
    return ", ".join(f"{count} {kind}" for kind, count in Counter(results.values()).most_common())


def surprises(backend, cases, update):
    results = outcomes(backend, cases)
    print(f"{backend}: {counts(results)}", flush=True)
    if backend == "ort":
        theirs = outcomes("onnxruntime", cases)
        print(f"onnxruntime: {counts(theirs)}")
        expected = {name: "passed" if theirs[name] == "passed" else results[name] for name in cases}
    else:
        file = Path(__file__).with_name(f"{backend}_failures.txt")
        if update:
            failures = sorted((kind, name) for name, kind in results.items() if kind != "passed")
            file.write_text("".join(f"{kind} {name}\n" for kind, name in failures))
        known = {name: kind for kind, name in map(str.split, file.read_text().splitlines())}
        expected = dict.fromkeys(cases, "passed") | known
        expected |= {name: results[name] for name in cases if depends_on_the_cpu(backend, name)}
        wrong = {name: cases[name] for name in cases if results[name] == "wrong"}
        for name, theirs in outcomes("onnxruntime", wrong).items():
            if theirs == "passed":
                expected[name] = "passed or refused"
    return [
        f"{backend}: {name} {result}"
        + (f", not {expected[name]}" if result != expected[name] else "")
        for name, result in results.items()
        if result != expected[name] or result == "crashed"
    ]


def faults_as_exported(backend, cases):
    for free in (False, True) if backend != "ort" else ():
        exported = {name: as_exported(case, free) for name, case in cases.items()}
        results = outcomes(backend, exported)
        wrong = {name: exported[name] for name in cases if results[name] == "wrong"}
        theirs = outcomes("onnxruntime", wrong)
        for name, result in results.items():
            if result == "crashed" or theirs.get(name) == "passed":
                yield f"{backend}: {name} {result} as exported, with {free=}"


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("backends", nargs="*", default=["ort", "tract", "candle", "openvino"])
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--sample", type=int)
    choice.add_argument("--update", action="store_true")
    options = parser.parse_args()
    cases = collect(options.sample)
    print(f"{len(cases)} cases", flush=True)
    found = [line for name in options.backends for line in surprises(name, cases, options.update)]
    found += [line for name in options.backends for line in faults_as_exported(name, cases)]
    print(*found, sep="\n")
    sys.exit(1 if found else 0)


if __name__ == "__main__":
    main()
