"""How lit runs the tests. `lit -Dbuild=DIR PATH...` picks a build folder other than build/."""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import lit.formats

config, lit_config = globals()["config"], globals()["lit_config"]
tests = Path(__file__).resolve().parent
build = Path(lit_config.params.get("build", tests.parent / "build")).resolve()
settings = json.loads((build / "test-settings.json").read_text())
llvm = Path(settings["llvm"])

config.name = "cotan"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".mlir", ".test", ".f", ".F90"]
config.excludes = ["Inputs", "unit", "support", "fuzz"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "tests")

path = os.pathsep.join(
    [str(build / "bin"), str(llvm / "bin"), str(llvm / "libexec/llvm"), os.environ["PATH"]]
)
path += os.pathsep + str(tests.parent / ".tools/cuda/bin")
path = str(tests.parent / ".tools/rust/bin") + os.pathsep + path
ptxas = shutil.which("ptxas", path=path)
cuda_include = Path(ptxas or "/usr/bin/ptxas").resolve().parent.parent / "include"
config.environment.update(PATH=path, COTAN_VERIFY="1")
config.environment.update(
    {name: os.environ[name] for name in ("HOME", "CARGO_HOME", "RUSTUP_HOME") if name in os.environ}
)

# A plugin built under ASan loads into plain clang and lld only after ASan's runtime.
asan = shlex.quote(settings["asan_runtime"]) if settings["asan_runtime"] else None
preload = f"env LD_PRELOAD={asan} ASAN_OPTIONS=detect_leaks=0" if asan else "env"

support = f"-I {shlex.quote(str(tests / 'support'))}"
config.substitutions += [
    ("%build", shlex.quote(str(build))),
    ("%cotan_cc", f"cotan cc {support}"),
    ("%cotan_cxx", f"cotan c++ {support}"),
    ("%cuda_include", f"-idirafter {shlex.quote(str(cuda_include))}"),
    ("%emulated", f"env LD_LIBRARY_PATH={shlex.quote(str(build / 'emulator'))}"),
    ("%cotan_fortran", "mkdir -p %t.modules && cotan fortran -module-dir %t.modules"),
    ("%plugin", shlex.quote(str(build / "lib/cotan/cotan-plugin.so"))),
    ("%preload", preload),
    ("%python", shlex.quote(sys.executable)),
    ("%llvm_lib", shlex.quote(str(llvm / "lib"))),
    ("%root", shlex.quote(str(tests.parent))),
]


def has_header(name: str) -> bool:
    probe = f"#if !__has_include(<{name}>)\n#error\n#endif\n"
    command = [llvm / "bin/clang", "-E", "-x", "c", "-"]
    done = subprocess.run(command, input=probe, text=True, capture_output=True, check=False)
    return done.returncode == 0


def has_tools(*names: str) -> bool:
    return all(shutil.which(name, path=path) for name in names)


def has_numpy(python: str) -> bool:
    probe = [python, "-c", "import numpy"]
    return (
        Path(python).exists()
        and not subprocess.run(probe, capture_output=True, check=False).returncode
    )


numpy = next(filter(has_numpy, [sys.executable, "/usr/bin/python3"]), "")
config.substitutions.append(("%numpy", shlex.quote(numpy)))

features = {
    "mlir": all(
        (llvm / "bin" / f"mlir-{tool}").exists() for tool in ("opt", "translate", "runner")
    ),
    "ptxas": bool(ptxas),
    "cuda-headers": (cuda_include / "cuda_occupancy.h").exists(),
    "hip-headers": Path("/usr/include/hip/hip_runtime_api.h").exists(),
    "flang": (build / "lib/cotan/fortran/cotan.mod").exists(),
    "rust": has_tools("cargo", "rustc"),
    "valgrind": has_tools("valgrind"),
    "chromium": has_tools("chromium"),
    "cmake": has_tools("cmake", "ninja"),
    "gcc": has_tools("gcc", "g++"),
    "shells": has_tools("zsh", "fish", "groff"),
    "pkg-config": has_tools("pkg-config"),
    "qemu": has_tools("qemu-aarch64", "qemu-x86_64"),
    "aarch64-libc": Path("/usr/aarch64-linux-gnu/lib/libc.so").exists(),
    "numpy": bool(numpy),
    "onnx": (build / "generated/onnx.pb-c.h").exists(),
    "adolc": has_header("adolc/adolc.h"),
    "eigen": has_header("eigen3/Eigen/Core"),
    "blas": has_header("cblas.h"),
    "openmp": has_header("omp.h"),
    "mpi": has_tools("mpicc", "mpirun"),
    "avx2": "avx2" in Path("/proc/cpuinfo").read_text(),
    "x86_64": platform.machine() == "x86_64",
}
config.available_features.update(name for name, present in features.items() if present)

# Threads and ranks sleep or yield as they wait, and ranks talk through shared memory alone.
config.environment.update(
    OMP_WAIT_POLICY="passive",
    KMP_BLOCKTIME="0",
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_btl_vader_single_copy_mechanism="none",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_plm="isolated",
    OMPI_MCA_oob_tcp_if_include="lo",
    OMPI_MCA_mpi_yield_when_idle="1",
)
config.substitutions += [
    ("%mpirun", "mpirun --oversubscribe --bind-to none --timeout 120 -n"),
    ("%mpi_flags", "$(mpicc --showme:compile) $(mpicc --showme:link)"),
]
