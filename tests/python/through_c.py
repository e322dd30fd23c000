"""Opens and runs a model through the C ABI; prints the report or the error."""

import ctypes as c
import json
import sys


class Tensor(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("dtype", c.c_int32),
        ("rank", c.c_size_t),
        ("shape", c.c_void_p),
        ("data", c.c_void_p),
        ("size", c.c_size_t),
    )


def call(name, *arguments):
    function = getattr(library, f"whereon_{name}")
    function.restype = c.c_void_p
    if error := function(*arguments):
        library.whereon_error_json.restype = c.c_char_p
        print(library.whereon_error_json(c.c_void_p(error)).decode())
        sys.exit(library.whereon_error_code(c.c_void_p(error)))


library = c.CDLL(sys.argv[1])
model, settings, row = sys.argv[2], sys.argv[3], json.loads(sys.argv[4])
shape, data = (c.c_int64 * 2)(1, len(row)), (c.c_float * len(row))(*row)
x = Tensor(b"x", 1, 2, c.addressof(shape), c.addressof(data), c.sizeof(data))
session, outputs, report = c.c_void_p(), c.c_void_p(), c.c_char_p()
call("session_open", model.encode(), settings.encode(), c.byref(session))
call("session_run", session, c.byref(x), c.c_size_t(1), None, c.c_size_t(0), c.byref(outputs))
call("session_stats", session, c.byref(report))
assert json.loads(report.value)["runs"] == 1
call("session_report", session, c.byref(report))
print(report.value.decode())
