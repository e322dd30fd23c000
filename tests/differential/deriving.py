"""Calls the recipes in this process, as the command does in a child."""

import onnx
from graphs import session
from rounding import expect_the_same, truly_fp16
from whereon_recipes.job import Job, derive


def derived(model, cases, precision, folder, **job):
    """The new model, and what the recipes say of it."""
    onnx.save(model, folder / "model.onnx")
    answer = derive(folder / "model.onnx", cases, folder, Job(precision, "small.onnx", **job))
    return onnx.load(folder / "small.onnx"), answer


def runners(model, precision):
    """As users run it, and as its graph says."""
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    return session(model, optimised=True), session(
        truly_fp16(copy) if precision == "fp16" else copy
    )


def expect_faithful(model, original, cases, precision):
    for opened in runners(model, precision):
        expect_the_same(opened, original, cases, precision)
