"""Finds the installed tool, and binds its C API (include/tilecheck/runtime/c_api.h)."""

import ctypes
import os
import shutil
import subprocess
from ctypes import POINTER, c_char_p, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import NamedTuple

RAN, REFUSED, STOPPED, FAILED = range(4)
LOCATE, NOTIFY = ctypes.CFUNCTYPE(c_void_p, POINTER(c_uint64)), ctypes.CFUNCTYPE(None)


class Bytes(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("bytes", c_uint64)]


class Launch(ctypes.Structure):
    _fields_ = [
        ("size", c_uint64),
        ("kernel", c_char_p),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("cluster", c_uint32 * 3),
        ("optsIn", c_uint32),
        ("dynamicSharedBytes", c_uint64),
        ("arguments", POINTER(Bytes)),
        ("argumentCount", c_uint64),
        ("buffers", POINTER(Bytes)),
        ("bufferCount", c_uint64),
        ("libraryFolder", c_char_p),
        ("file", c_char_p),
        ("line", c_uint64),
    ]


class Folders(NamedTuple):
    tilecheck: Path
    cuda: Path


@cache
def folders() -> Folders:
    program = os.environ.get("TILECHECK") or shutil.which("tilecheck")
    if not program:
        raise RuntimeError("the tilecheck program is not on PATH, and the variable TILECHECK does not name it")
    output = subprocess.run([program, "--folders"], stdout=subprocess.PIPE, check=True).stdout
    return Folders(*(Path(os.fsdecode(line)) for line in output.splitlines()))


@cache
def library_folder() -> Path:
    if session := os.environ.get("TILECHECK_SESSION"):
        return Path(session, "libtilecheck.so").readlink().parent
    return folders().tilecheck / "lib" / "tilecheck"


@cache
def library() -> ctypes.CDLL:
    api = ctypes.CDLL(str(library_folder() / "libtilecheck.so"))
    api.tilecheckLoad.argtypes, api.tilecheckLoad.restype = [c_char_p, c_char_p], c_void_p
    api.tilecheckUnload.argtypes = [c_void_p]
    api.tilecheckLaunch.argtypes = [c_void_p, POINTER(Launch)]
    for function in [api.tilecheckReportJson, api.tilecheckFindingsText]:
        function.argtypes, function.restype = [c_void_p], c_char_p
    api.tilecheckFailingSeverity.restype = c_char_p
    return api
