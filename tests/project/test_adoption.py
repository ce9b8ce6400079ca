"""A team's own CMake project takes up an installed tilecheck: in its build, its tests, its CI and its editor."""

import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT, TOOL
from sources import MENDED, RACE

PROJECT = """cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES CUDA)
find_package(tilecheck 0.1 REQUIRED)
enable_testing()
add_executable(app main.cu kernels/old.cu)
target_include_directories(app PRIVATE "my headers")
target_compile_definitions(app PRIVATE SHIFT=0)
target_compile_options(app PRIVATE -Xcompiler=-Wall)
tilecheck_add_lint(app)
tilecheck_add_test(NAME simulated COMMAND app)
"""
MAIN = """void launchReverse(float *in, float *out);
int main() {
  float *in, *out;
  cudaMalloc(&in, 256), cudaMalloc(&out, 256);
  float values[64];
  for (int i = 0; i < 64; ++i) values[i] = i;
  cudaMemcpy(in, values, 256, cudaMemcpyHostToDevice);
  launchReverse(in, out);
}
"""
OLD = '#include "sizes.cuh"\n' + RACE.replace("63 -", "LAST - SHIFT -")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_from_a_planted_fault_to_a_clean_editor(tilecheck, generator):
    prefix = tilecheck.folder / "installed"
    environment = os.environ | {"XDG_CACHE_HOME": tilecheck.environment["XDG_CACHE_HOME"]}
    environment["PATH"] = f"{prefix / 'bin'}:{environment['PATH']}"

    def run(*command):
        done = subprocess.run(command, cwd=tilecheck.folder / "app", env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def succeed(*command):
        status, output = run(*command)
        assert status == 0, output
        return output

    def fail(*command):
        status, output = run(*command)
        assert status != 0 and "[missing-barrier]" in output, output
        return output

    tilecheck.write("app/CMakeLists.txt", PROJECT)
    tilecheck.write("app/my headers/sizes.cuh", "#define LAST 63\n")
    tilecheck.write("app/main.cu", MAIN)
    old = tilecheck.write("app/kernels/old.cu", OLD)
    succeed("cmake", "--install", BUILD, "--prefix", prefix)
    options = [
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_CUDA_ARCHITECTURES=80;86",
        "-DCMAKE_CUDA_COMPILER_LAUNCHER=ccache",
    ]
    host = f"-DCMAKE_CUDA_HOST_COMPILER={shutil.which('x86_64-conda-linux-gnu-g++')}"
    succeed("cmake", "-B", "build", "-G", generator, *options, host)
    lint = ["cmake", "--build", "build", "--target", "tilecheck_lint"]
    assert "--arch sm_86" in fail(*lint)
    succeed("cmake", "--build", "build")
    fail("ctest", "--test-dir", "build", "--output-on-failure")

    succeed("tilecheck", "lint", "-p", "build", "--write-baseline", "known.json")
    tilecheck.write("app/.tilecheck.toml", 'baseline = "known.json"\n')
    assert "the baseline silences 1 finding" in succeed(*lint)

    faulty, mended = (text.replace("everse", "eflect") + OLD for text in (RACE, MENDED))
    old.write_text(faulty)
    assert "1 error" in fail(*lint)
    succeed("tilecheck", "lint", "-p", "build", "--fix")
    assert old.read_text() == mended
    succeed(*lint)

    old.write_text(faulty)
    environment |= {name: str(tilecheck.folder / "editor") for name in ["XDG_STATE_HOME", "XDG_DATA_HOME"]}
    script = ROOT / "tests" / "programs" / "edit_in_neovim.lua"
    output = succeed("nvim", "--clean", "--headless", "-n", "-l", script, ROOT / "tools" / "neovim", old)
    seen, _ = json.JSONDecoder().raw_decode(output)
    assert seen == {"rules": ["missing-barrier"], "hint": "proved, 256 bytes shared", "text": mended}
    assert old.read_text() == faulty


def test_the_action_annotates_and_writes_sarif_with_a_fix(tilecheck):
    tilecheck.write("my src/a.cu", RACE)
    inputs = {"TILECHECK": str(TOOL), "ARGUMENTS": "my src\n--fail-on\nwarning\n", "SARIF": "out.sarif"}
    step = ROOT / "tools" / "action" / "lint"
    done = subprocess.run(
        step, cwd=tilecheck.folder, env=tilecheck.environment | inputs, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stdout.startswith("::error title=tilecheck missing-barrier,file=my src/a.cu,line=3,col=21::")
    (result,) = json.loads((tilecheck.folder / "out.sarif").read_text())["runs"][0]["results"]
    (change,) = result["fixes"][0]["artifactChanges"]
    assert change["artifactLocation"] == {"uri": "my%20src/a.cu", "uriBaseId": "%SRCROOT%"}
    region = {"startLine": 4, "startColumn": 1, "endLine": 4, "endColumn": 1}
    assert change["replacements"] == [{"deletedRegion": region, "insertedContent": {"text": "  __syncthreads();\n"}}]


def test_the_hook_checks_the_files_that_include_a_changed_header(tilecheck):
    (entry,) = set(re.findall(r"entry: tilecheck (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text()))
    kernel, launch = MENDED.split("void launch")
    header = tilecheck.write("include/reverse.cuh", "template <int> " + kernel)
    tilecheck.write("include/all.h", '#include "reverse.cuh"\n')
    tilecheck.write("src/a.cu", "#include <all.h>\nvoid launch" + launch.replace("reverse<", "reverse<0><"))
    tilecheck.write("src/unrelated.cu", RACE)
    tilecheck.write("host.h", "")

    def hook(*changed):
        return tilecheck(*entry.split(), "--", "-I", "include", *changed)

    assert hook("include/reverse.cuh", "host.h").stdout.endswith("no findings in 1 kernel (1 proved)\n")
    header.write_text(header.read_text().replace("__syncthreads();", ""))
    assert [hook(file).status for file in ["include/reverse.cuh", "include/all.h", "src/a.cu", "host.h"]] == [
        1,
        1,
        1,
        0,
    ]
    tilecheck.write("lone.cuh", RACE)
    assert hook("lone.cuh").status == 1


def test_a_download_with_another_checksum_is_not_run(tmp_path):
    # Stands in for curl: its last argument but one names the file.
    curl = tmp_path / "curl"
    curl.write_text('#!/bin/bash\necho "#!/bin/sh" >"${@: -2:1}"\n')
    curl.chmod(0o755)
    for program in ["sha256sum", "cut", "rm", "mv", "chmod"]:
        (tmp_path / program).symlink_to(shutil.which(program))
    (tmp_path / "tilecheck").mkdir()
    script = 'source "$root/tools/setup/toolchain.sh"; conda_client'
    environment = {"PATH": tmp_path, "XDG_CACHE_HOME": tmp_path, "root": ROOT}
    done = subprocess.run(["/bin/bash", "-c", script], env=environment, capture_output=True, text=True)
    assert (done.returncode, "SHA-256" in done.stderr) == (2, True)
    assert list((tmp_path / "tilecheck").iterdir()) == []
