"""Cross-compile the inference kernels for 64-bit Arm and inspect the LSTM's loops, for results/reliability.md.

With --arm-python, also run those kernels. That is an executable that starts an aarch64 Python of this minor version
with the dependencies of mccws-lite, such as a shell script around qemu-aarch64.
"""

import argparse
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import llvmlite.binding as llvm

from mccws.jit.cache import PRECOMPILED_DIRECTORY, read_kernel
from scripts.measurement import REPOSITORY_ROOT
from scripts.measurement.processes import run_process
from scripts.measurement.results import Row, format_table, write_section

METHOD = (
    "All {count} inference kernels compile for baseline aarch64 Linux. The table counts the instructions of the LSTM's "
    "basic blocks that multiply or divide vectors. A stack access is a register spill or reload."
)
RUN_METHOD = (
    "An emulated aarch64 Python ran `mccws warmup` on those kernels without compiling. Its words, search tokens and "
    "lowest confidence (to 0.01) equaled this machine's for {equal_count:,} of {count:,} pairs of line and criterion."
)
NOT_RUN = "Not run: Arm hardware, so its speed is unknown; macOS; training on Arm."
COMPARED_PROGRAM = """
import mccws, pathlib
segmenter = mccws.load().with_dictionary(["青禾云盘", "我们"])
for line in pathlib.Path(mccws.__file__).with_name("sample").joinpath("medium.train.txt").read_text().splitlines():
    for criterion in segmenter.criteria:
        text = line.replace(" ", "")
        confidence = min(token.confidence for token in segmenter.tokenize(text, criterion, confidence=True))
        print(confidence, segmenter.cut(text, criterion), segmenter.spans(text, criterion, search=True).tolist())
"""
_VECTOR_PRODUCT = re.compile(r"\t(s(mull|mlal)2?|fmul|fmla|fdiv)\tv")
_SCALAR_PRODUCT = re.compile(r"\t(fmul|fmadd|fdiv)\ts|\t(mul|madd)\tw")
_MIN_VECTOR_PRODUCTS = 16


def count_block_instructions(kernel_path: Path) -> Iterator[Row]:
    """Yield a row for each basic block of the kernel in `kernel_path` that has many vector products."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    (_, _, (_, bitcode)), *_ = read_kernel(kernel_path)
    module = llvm.parse_bitcode(bitcode)
    assembly = llvm.Target.from_triple(module.triple).create_target_machine("generic", opt=3).emit_assembly(module)
    for block in assembly.split("\n.LBB"):
        if (product_count := len(_VECTOR_PRODUCT.findall(block))) >= _MIN_VECTOR_PRODUCTS:
            yield (
                "activations" if "\tfdiv" in block else "matrix product",
                len(re.findall(r"(?m)^\t[a-z]", block)),
                product_count,
                len(_SCALAR_PRODUCT.findall(block)),
                len(re.findall(r"\[(sp|x29)", block)),
            )


def compare_results(arm_python: Path, directory: Path) -> str:
    """Run the package in `directory` with this Python and with `arm_python`, and describe how far they agree."""
    variables = {"PYTHONPATH": str(directory), "MCCWS_CACHE": str(directory / "cache"), "PYTHONUTF8": "1"}
    run_process(arm_python, "-P", "-m", "mccws", "warmup", environment=variables)
    expected, actual = (
        [
            line.split(" ", 1)
            for line in run_process(python, "-P", "-c", COMPARED_PROGRAM, environment=variables).output.splitlines()
        ]
        for python in (sys.executable, arm_python)
    )
    if (directory / "cache").exists():
        sys.exit("a kernel was compiled at run time, so the cross-compiled one was not tested")
    equal_count = sum(
        left[1] == right[1] and abs(float(left[0]) - float(right[0])) <= 0.01
        for left, right in zip(expected, actual, strict=True)
    )
    return RUN_METHOD.format(equal_count=equal_count, count=len(expected))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arm-python", type=Path)
    arm_python = parser.parse_args().arm_python
    with TemporaryDirectory() as name:
        shutil.copytree(REPOSITORY_ROOT / "mccws", Path(name, "mccws"))
        output_directory = Path(name, "mccws/jit", PRECOMPILED_DIRECTORY.name)
        script = REPOSITORY_ROOT / "packaging/compile_kernels.py"
        run_process(sys.executable, script, output_directory, "--target", "aarch64")
        paths = sorted((output_directory / "aarch64").iterdir())
        rows = [
            row for path in paths if path.name.startswith("build_lattice-") for row in count_block_instructions(path)
        ]
        if not rows:
            sys.exit("build_lattice has no vectorized block")
        table = format_table(("block", "instructions", "vector products", "scalar products", "stack accesses"), rows)
        outcome = compare_results(arm_python, Path(name)) if arm_python else "No Arm code was executed."
    write_section("reliability.md", "Arm", METHOD.format(count=len(paths)), table, f"{outcome} {NOT_RUN}")


if __name__ == "__main__":
    main()
