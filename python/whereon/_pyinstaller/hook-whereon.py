"""What a frozen application needs besides the modules that PyInstaller can trace."""

import os

from whereon import _places

hiddenimports = ["numpy"]
# The runtimes, and the command and the recipes that the tools run in their child processes.
binaries = [
    (os.path.join(folder, name), os.path.join("whereon", os.path.relpath(folder, _places.HOME)))
    for part in ("lib", "bin")
    for folder, _, names in os.walk(os.path.join(_places.HOME, part))
    for name in names
    if name.endswith((".dll", ".dylib", ".exe", ".py")) or ".so" in name or name == "whereon"
]
