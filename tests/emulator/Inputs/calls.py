"""Misuses the driver in several ways, and prints what each call returned."""

import ctypes as c
import sys

import driver


def ptx(body, target="sm_80"):
    head = f".version 8.0\n.target {target}\n.address_size 64\n"
    return head + f".entry k() .maxntid 64 {{ .reg .b32 %r<2>;\n{body}\n}}"


def attempt(label, action, *arguments, **options):
    try:
        action(*arguments, **options)
        print(f"{label}: ok", file=sys.stderr)
    except driver.DriverError as error:
        print(f"{label}: {error}", file=sys.stderr)


attempt("early", driver.allocate, 4)
attempt("start", driver.start)
attempt("newer", driver.load, ptx("ret;", "sm_90"))
attempt("unknown", driver.load, ptx("frobnicate.b32 %r0, %r1;"))
attempt("modifier", driver.load, ptx("add.odd.s32 %r0, %r1, 1;"))
attempt("register", driver.load, ptx("mov.b32 %r2, 1;"))
attempt("cut", driver.load, ptx("ret;")[:-1])
attempt("cubin", driver.load, "\177ELF")
attempt("threads", lambda: driver.launch(driver.load(ptx("ret;")), "k", 1, 65))
attempt("empty", lambda: driver.launch(driver.load(ptx("ret;")), "k", 0, 1))
attempt("shared", lambda: driver.launch(driver.load(ptx("ret;")), "k", 1, 1, shared=49153))
attempt("copy", lambda: driver.call("cuMemcpyHtoD_v2", driver.allocate(4), b"12345", c.c_size_t(5)))
attempt("trap", lambda: driver.launch(driver.load(ptx("trap;")), "k", 1, 1))
attempt("after", driver.allocate, 4)
