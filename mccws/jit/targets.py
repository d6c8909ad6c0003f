"""The instruction set levels for which a wheel carries precompiled kernels."""

import platform
from typing import NamedTuple


class Target(NamedTuple):
    """An instruction set level: its directory's name, LLVM's CPU name, and the LLVM features that it requires."""

    name: str
    cpu_name: str
    features: tuple[str, ...]
    is_common: bool = True  # Otherwise it is compiled only on a host that supports no faster target.


_V2_FEATURES = ("64bit", "cmov", "crc32", "cx16", "popcnt", "sahf", "sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2")
_V3_FEATURES = (*_V2_FEATURES, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
_V4_FEATURES = (*_V3_FEATURES, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
_X86_TARGETS = (
    Target("x86-64-v4", "x86-64-v4", _V4_FEATURES),
    Target("x86-64-v3", "x86-64-v3", _V3_FEATURES),
    Target("x86-64-v2", "x86-64-v2", _V2_FEATURES, is_common=False),  # numpy requires this level.
)


def list_targets(machine: str | None = None) -> tuple[Target, ...]:
    """List the targets of the architecture `machine`, by default the host's, fastest first."""
    machine = (machine or platform.machine()).lower()
    return _X86_TARGETS if machine in ("x86_64", "amd64") else (Target(machine, "generic", ()),)


def find_fastest_target(cpu_features: str) -> Target | None:
    """Return the host's fastest target that runs on a CPU with `cpu_features`, a string such as `+avx2,-avx512f`."""
    enabled = {feature[1:] for feature in cpu_features.split(",") if feature.startswith("+")}
    return next((target for target in list_targets() if enabled.issuperset(target.features)), None)
