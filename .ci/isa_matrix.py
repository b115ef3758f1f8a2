"""Runs one environment of tox.ini, and proves from its results that the intended ISA ran.

Usage: isa_matrix.py ENVIRONMENT FOLDER [PYTEST ARGUMENTS]
"""

import argparse
import csv
import ctypes
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLD_CPUS = "old-cpus"
EMULATED_SHARD = "--shard=1/15"  # QEMU is several times slower; an argument --shard=1/1 runs all
BEST_ISA_OF = {"Nehalem": "sse41", "Haswell": "avx2"}
# The architectures that are cross-compiled. QEMU emulates this core faster than its default one.
EMULATORS = {"aarch64": ["qemu-aarch64", "-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu"]}
RUNNER, LIBRARY = "layoutcts-runner", "liblayoutcts_builtin.so"


def isas():
    with open(ROOT / "impl" / "isas.tsv") as table:
        return {row["name"]: row for row in csv.DictReader(table, delimiter="\t")}


def environments():
    return [*isas(), OLD_CPUS]


def host_architecture():
    machine = platform.machine().lower()
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)


def host_features():
    """Asked of the kernel, so that a fault in our own dispatch cannot turn into a skip. None where it does not say."""
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        return None
    listed = {word for line in lines if line.startswith(("flags", "Features")) for word in line.split()[2:]}
    return listed - {"amx_tile"} if "amx_tile" in listed and not may_use_tiles() else listed


def may_use_tiles():
    """A sandbox may list AMX and still refuse it."""
    arch_prctl, request_permission, tile_data = 158, 0x1023, 18
    return ctypes.CDLL(None).syscall(arch_prctl, request_permission, tile_data) == 0


def is_foreign(name):
    return isas()[name]["architecture"] not in ("any", host_architecture())


def why_host_cannot_run(name):
    if name == OLD_CPUS:
        return None if (sys.platform, host_architecture()) == ("linux", "x86_64") else "this host is not x86-64 Linux"
    row = isas()[name]
    if is_foreign(name):
        return None if row["architecture"] in EMULATORS else f"this host is not {row['architecture']}"
    found = host_features()
    lacking = [feature for feature in row["features"].strip("-").split() if found is not None and feature not in found]
    return f"this CPU lacks {', '.join(lacking)}" if lacking else None


def missing_tools(name):
    tools = []
    if name == OLD_CPUS:
        tools = ["qemu-x86_64"]
    elif is_foreign(name):
        architecture = isas()[name]["architecture"]
        tools = ["cmake", f"{architecture}-linux-gnu-gcc", EMULATORS[architecture][0]]
    return [tool for tool in tools if not shutil.which(tool)]


def run(*command):
    print("+", shlex.join(map(str, command)), flush=True)
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def remote(emulator, folder):
    return "remote:" + shlex.join([*emulator, str(folder / RUNNER), str(folder / LIBRARY)])


def cross_compiled(architecture, build):
    toolchain = ROOT / "impl" / "cmake" / f"{architecture}-linux-gnu.cmake"
    run("cmake", "-S", "impl", "-B", build, f"-DCMAKE_TOOLCHAIN_FILE={toolchain}", "-DLCTS_WERROR=ON")
    run("cmake", "--build", build, "--parallel", str(os.cpu_count() or 1))
    return remote(EMULATORS[architecture], build)


def prove(out, isa):
    if not (out / "summary.json").is_file():
        sys.exit(f"no case ran, so nothing shows that {isa} works")
    summary = json.loads((out / "summary.json").read_text())
    ran, passed = summary["backend"]["isa"], summary["totals"]["passed"]
    if ran != isa or not passed:
        sys.exit(f"{out}: expected cases to pass on {isa}, but {passed} passed on {ran}")
    print(f"{passed:,} cases passed on {isa}, as {out / 'summary.json'} shows", flush=True)


def qualify(isa, choice, out, arguments):
    run(
        sys.executable,
        "-m",
        "pytest",
        "-m",
        "conformance",
        "-q",
        "--profile=quick",
        *choice,
        f"--out={out}",
        *arguments,
    )
    prove(out, isa)


def check_refused(backend, isa):
    command = [sys.executable, "-m", "layoutcts", "run", "--profile=quick", f"--backend={backend}", f"--isa={isa}"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 2 or "cannot run the ISA" not in done.stderr:
        sys.exit(f"{backend} did not refuse {isa}:\n{done.stdout}{done.stderr}")


def run_old_cpus(out, arguments):
    """No ISA is asked for: dispatch must find the best one that the CPU has, and refuse the later ones."""
    from layoutcts.installation import installed_file

    x86 = [name for name, row in isas().items() if row["architecture"] == "x86_64"]
    for cpu, best in BEST_ISA_OF.items():
        backend = remote(["qemu-x86_64", "-cpu", f"{cpu},check=off"], installed_file(RUNNER).parent)
        qualify(best, [f"--backend={backend}", EMULATED_SHARD], out / cpu, arguments)
        for later in x86[x86.index(best) + 1 :]:
            check_refused(backend, later)


def main(name, folder, *words):
    if name not in environments():
        sys.exit(f"unknown environment {name!r}; choose from {', '.join(environments())}")
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out", type=Path)
    options, arguments = parser.parse_known_args(words)
    out = (options.out or Path(folder, "results")).absolute()
    if not options.out:
        shutil.rmtree(out, ignore_errors=True)  # an earlier run's summary proves nothing
    if name == OLD_CPUS:
        run_old_cpus(out, arguments)
    elif is_foreign(name):
        backend = cross_compiled(isas()[name]["architecture"], Path(folder, "cross").absolute())
        qualify(name, [f"--backend={backend}", f"--isa={name}", EMULATED_SHARD], out, arguments)
    else:
        qualify(name, [f"--isa={name}"], out, arguments)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
