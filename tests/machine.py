"""Broken installations and machines, built from files and fake libraries."""

import re
import shutil
import subprocess

from harness import Command, run, runtime

VENDORS = {"nvidia": "0x10de", "amd": "0x1002", "intel": "0x8086"}
NODES = {"nvidia": "dev/nvidiactl", "amd": "dev/kfd", "intel": "dev/dri/renderD128"}
CUDA_13 = {"cublas": ["libcublasLt.so.13", "libcublas.so.13"], "cuda_runtime": ["libcudart.so.13"]}


def library(path, *needed):
    """An empty shared library that depends on these names."""
    stubs = path.parent / "stubs"
    stubs.mkdir(parents=True, exist_ok=True)
    for name in [*needed, path.name]:
        links = [f"-l:{each}" for each in needed] if name == path.name else []
        flags = ["-shared", "-nostdlib", f"-Wl,-soname,{name},--no-as-needed", f"-L{stubs}"]
        subprocess.run(["cc", *flags, "-xc", "/dev/null", *links, "-o", stubs / name], check=True)
    (stubs / path.name).rename(path)
    shutil.rmtree(stubs)
    return path


def stand_ins(folder, *users):
    """NVIDIA's libraries, as far as `users` call them: each function does nothing, with success."""
    functions = {}
    for user in users:
        needed = re.findall(r"\[(lib(?:cu|nv).*)\]", run("readelf", "-d", user))
        functions |= {name: set() for name in needed if name not in functions}
        for name, version in re.findall(r"U (\w+)@?(\S*)", run("nm", "-Du", user)):
            if version in needed or not (version or name == "Provider_GetHost"):
                functions[version or needed[0]].add(name)
    folder.mkdir()
    for name, names in functions.items():
        source = "".join(
            f"long {each}(int* out) {{ {'*out = 99;' * (each == 'cudaGetDeviceCount')} return 0; }}"
            for each in names
        )
        flags = ["-shared", "-nostdlib", f"-Wl,-soname,{name},--default-symver"]
        run("cc", *flags, "-xc", "-", "-o", folder / name, input=source)
    return folder


class Machine(Command):
    """The command on a machine without accelerators, to which a test adds what it needs."""

    def __init__(self, build, folder):
        super().__init__(build / "bin/whereon_on_fake_machine", folder)
        self.fakes = build / "fakes"
        self.root = folder / "machine"
        self.site = self.root / "venv/lib/python3.12/site-packages"
        self.capi = self.site / "onnxruntime/capi"
        self.variables = {"FAKE_MACHINE": self.root}

    def environment(self):
        return super().environment() | self.variables

    def write(self, name, text=""):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)
        return self.root / name

    def add_gpu(self, vendor, node=True):
        device = f"sys/bus/pci/devices/{vendor}"
        for name, text in {"class": "0x030000", "vendor": VENDORS[vendor], "device": "0x1"}.items():
            self.write(f"{device}/{name}", text)
        self.write(f"{device}/drm/renderD128")
        return self.write(NODES[vendor]) if node else None

    def add_wheel(self, name):
        self.write(self.site / f"{name}-1.32.0.dist-info/RECORD", "onnxruntime/capi/x,,\n")
        self.variables["VIRTUAL_ENV"] = self.root / "venv"

    def add_runtime(self, wheel, providers=""):
        """The recording runtime as a wheel, which loads its providers' libraries for real."""
        self.add_wheel(wheel)
        self.capi.mkdir(parents=True)
        shutil.copy(self.fakes / "librecording_runtime.so", self.capi / "libonnxruntime.so.1.32.0")
        self.variables |= {"FAKE_REAL": runtime(), "FAKE_PROVIDERS": providers, "FAKE_DLOPEN": 1}
        self.variables["ORT_DYLIB_PATH"] = (
            self.capi
        )  # a build that links a runtime looks no further

    def add_nvidia_wheels(self, packages):
        for package, names in packages.items():
            for i, name in enumerate(names):  # each needs the ones before it
                library(self.site / "nvidia" / package / "lib" / name, *names[:i])

    def add_driver(self):
        self.write("sys/module/nvidia/version", "580.65.06")
        (self.root / "lib").mkdir()
        shutil.copy(self.fakes / "libcuda_driver.so", self.root / "lib/libcuda.so.1")
        self.variables["LD_LIBRARY_PATH"] = self.root / "lib"

    def add_cuda_runtime(self):
        self.add_runtime("onnxruntime_gpu", "CUDA")
        library(
            self.capi / "libonnxruntime_providers_cuda.so",
            "libcublas.so.13",
            "libcublasLt.so.13",
            "libcudart.so.13",
        )

    def add_working_cuda(self):
        self.add_cuda_runtime()
        self.add_nvidia_wheels(CUDA_13 | {"cudnn": ["libcudnn.so.9"]})
        self.add_driver()
        return self.add_gpu("nvidia")
