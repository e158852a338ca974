#!/usr/bin/env python3
"""python_layouts.py FOLDER: prints src/runtimes/python/layouts.h, from the headers of the
interpreters that scripts/fetch-runtimes put into FOLDER."""
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t")

PROLOGUE = """
#define Py_BUILD_CORE 1
#define NDEBUG 1
#include <Python.h>
#include <stddef.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_frame.h>
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#else
#define _PyInterpreterFrame PyFrameObject
#endif
#define RUNTIME(field) offsetof(_PyRuntimeState, field)
#define INTERPRETER(field) offsetof(PyInterpreterState, field)
#define GIL(field) offsetof(struct _gil_runtime_state, field)
#define THREAD(field) offsetof(PyThreadState, field)
#define FRAME(field) offsetof(_PyInterpreterFrame, field)
#define CODE(field) offsetof(PyCodeObject, field)
#define TEXT(field) offsetof(PyASCIIObject, field)
static size_t kind_shift(void)
{
    PyASCIIObject text = { .state.kind = 1 };
    unsigned bits;
    memcpy(&bits, &text.state, sizeof bits);
    return __builtin_ctz(bits);
}
"""

# For each field, the C expression that holds from each minor version on.
LAYOUT = {
    "minor": {9: "PY_MINOR_VERSION"},
    "main_interpreter": {9: "RUNTIME(interpreters.main)"},
    "runtime_gil": {9: "RUNTIME(ceval.gil)", 12: "0"},
    "first_thread": {9: "INTERPRETER(tstate_head)", 11: "INTERPRETER(threads.head)"},
    "interpreter_gil": {12: "INTERPRETER(_gil)"},
    "collecting": {9: "INTERPRETER(gc.collecting)"},
    "gil_holder": {9: "GIL(last_holder)"},
    "gil_locked": {9: "GIL(locked)"},
    "gil_bytes": {9: "sizeof(struct _gil_runtime_state)"},
    "next_thread": {9: "THREAD(next)"},
    "thread_id": {9: "THREAD(thread_id)"},
    "thread_frame": {9: "THREAD(frame)", 11: "0", 13: "THREAD(current_frame)"},
    "thread_cframe": {11: "THREAD(cframe)", 13: "0"},
    "cframe_frame": {11: "offsetof(_PyCFrame, current_frame)", 13: "0"},
    "cframe_previous": {11: "offsetof(_PyCFrame, previous)", 13: "0"},
    "frame_bytes": {9: "FRAME(f_lineno)", 11: "FRAME(localsplus)"},
    "frame_code": {9: "FRAME(f_code)", 13: "FRAME(f_executable)"},
    "frame_previous": {9: "FRAME(f_back)", 11: "FRAME(previous)"},
    "frame_last_index": {9: "FRAME(f_lasti)", 11: "0"},
    "frame_instruction": {11: "FRAME(prev_instr)", 13: "FRAME(instr_ptr)"},
    "frame_owner": {11: "FRAME(owner)"},
    "frame_is_entry": {11: "FRAME(is_entry)", 12: "0"},
    "generator_owner": {11: "FRAME_OWNED_BY_GENERATOR"},
    "first_c_owner": {12: "FRAME_OWNED_BY_CSTACK", 14: "FRAME_OWNED_BY_INTERPRETER"},
    "code_bytes": {9: "CODE(co_zombieframe)", 11: "CODE(co_code_adaptive)"},
    "object_type": {9: "offsetof(PyObject, ob_type)"},
    "code_name": {9: "CODE(co_name)"},
    "code_qualified_name": {9: "CODE(co_name)", 11: "CODE(co_qualname)"},
    "code_file": {9: "CODE(co_filename)"},
    "code_lines": {9: "CODE(co_lnotab)", 10: "CODE(co_linetable)"},
    "code_first_line": {9: "CODE(co_firstlineno)"},
    "code_first_traceable": {11: "CODE(_co_firsttraceable)"},
    "code_version": {12: "CODE(co_version)"},
    "code_size": {9: "CODE(co_code)", 11: "offsetof(PyVarObject, ob_size)"},
    "code_instructions": {11: "CODE(co_code_adaptive)"},
    "thread_tasks": {14: "offsetof(_PyThreadStateImpl, asyncio_tasks_head)"},
    "coroutine_state": {14: "offsetof(PyCoroObject, cr_frame_state)"},
    "coroutine_frame": {14: "offsetof(PyCoroObject, cr_iframe)"},
    "awaiting_state": {14: "(uint8_t)FRAME_SUSPENDED_YIELD_FROM"},
    "yielding_state": {14: "(uint8_t)FRAME_SUSPENDED"},
    "frame_stack_top": {14: "FRAME(stackpointer)"},
    "bytes_size": {9: "offsetof(PyVarObject, ob_size)"},
    "bytes_data": {9: "offsetof(PyBytesObject, ob_sval)"},
    "text_length": {9: "TEXT(length)"},
    "text_hash": {9: "TEXT(hash)"},
    "text_state": {9: "TEXT(state)"},
    "text_kind_shift": {9: "kind_shift()"},
    "ascii_data": {9: "sizeof(PyASCIIObject)"},
    "compact_data": {9: "sizeof(PyCompactUnicodeObject)"},
}
FREE_THREADED = {
    "is_free_threaded": {14: "Py_GIL_DISABLED"},
    "frame_copy": {14: "FRAME(tlbc_index)"},
    "code_copies": {14: "CODE(co_tlbc)"},
    "copies_entries": {14: "offsetof(_PyCodeArray, entries)"},
}
STATED = {
    "first_thread": {13: "RUNTIME(debug_offsets.interpreter_state.threads_head)"},
    "interpreter_gil": {13: "RUNTIME(debug_offsets.interpreter_state.gil_runtime_state)"},
    "collector": {13: "RUNTIME(debug_offsets.interpreter_state.gc)"},
    "collecting": {13: "RUNTIME(debug_offsets.gc.collecting)"},
}


def expressions(version: str) -> dict[str, str]:
    minor = int(version.rstrip("t").split(".")[1])
    parts = {"layout": LAYOUT | (FREE_THREADED if version.endswith("t") else {}), "stated": STATED}
    return {f".{part}.{field}": forms[max(since for since in forms if since <= minor)]
            for part, fields in parts.items() for field, forms in fields.items()
            if min(forms) <= minor}


def measure(headers: Path, fields: dict[str, str]) -> list[str]:
    prints = "".join(f'printf("%zu\\n", (size_t)({value}));' for value in fields.values())
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "measure"
        subprocess.run(["cc", "-w", "-I", headers, "-x", "c", "-", "-o", program], check=True,
                       input=f"{PROLOGUE} int main(void) {{ {prints} }}", text=True)
        return subprocess.check_output([program], text=True).split()


def main(folder: Path) -> None:
    print("/* For x86-64. Made by scripts/python_layouts.py: do not edit. */")
    print("/* clang-format off */")
    for version in VERSIONS:
        fields = expressions(version)
        values = measure(folder / version / "include" / f"python{version}", fields)
        row = " ".join(f"{name}={value}," for name, value in zip(fields, values) if value != "0")
        print(f"{{ /* {version} */\n" + textwrap.indent(textwrap.fill(row, 92), "\t") + "\n},")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
