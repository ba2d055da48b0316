"""Has the kernel refuse this process, and all that it starts, any write outside one folder and any socket.

No hook in Python could: a compiled library opens its files itself.
"""

import ctypes
import os
import platform
import socket
import struct
import sys
from contextlib import suppress

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _REFER, _TRUNCATE, _SCOPE_SIGNAL = 1 << 1, 1 << 13, 1 << 14, 1 << 1
_MAKE_AND_REMOVE = sum(1 << bit for bit in range(4, 13))
_NO_NEW_PRIVILEGES, _SET_SECCOMP = 38, 22
# For each machine: its audit number, and the calls socket, truncate and io_uring_setup.
_SYSTEM_CALLS = {"x86_64": (0xC000003E, (41, 76, 425)), "aarch64": (0xC00000B7, (198, 45, 425))}
_SEATBELT = """(version 1) (allow default) (deny network*) (deny file-write*)
(allow file-write* (subpath "{}") (literal "/dev/null"))"""


def confine(folder: str, canary: str) -> bool:
    """Return whether the kernel then refuses to open `canary`, a file elsewhere, or to make a socket.

    Call it before any thread is started, since Landlock binds only the thread that asks and its offspring.
    """
    with suppress(OSError, AttributeError, KeyError):
        if sys.platform == "linux":
            _landlock(folder)
            _seccomp()
        elif sys.platform == "darwin":
            profile = _SEATBELT.format(folder).encode()
            ctypes.CDLL(None).sandbox_init(profile, ctypes.c_uint64(0), ctypes.byref(ctypes.c_char_p()))
        return _is_refused(canary)
    return False


def _is_refused(canary: str) -> bool:
    with suppress(PermissionError):
        os.close(os.open(canary, os.O_WRONLY))
        return False
    with suppress(PermissionError), socket.socket(socket.AF_UNIX) as own:
        own.bind(canary + ".socket")
        return False
    return True


def _call(name: str, *arguments: object) -> int:
    given = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := int(getattr(ctypes.CDLL(None, use_errno=True), name)(*given))) < 0:
        raise OSError(ctypes.get_errno(), name)
    return result


def _landlock(folder: str) -> None:
    version = _call("syscall", _CREATE_RULESET, None, 0, 1)
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    writes = on_files | _MAKE_AND_REMOVE | (_REFER if version >= 2 else 0)
    handled = struct.pack("QQQ", writes, 0, _SCOPE_SIGNAL if version >= 6 else 0)
    rules = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, allowed in ((folder, writes), (os.devnull, on_files)):
        handle = os.open(path, os.O_RDONLY)
        _call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", allowed, handle), 0)
        os.close(handle)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)


def _seccomp() -> None:
    """A socket would reach a database, a bucket or a tracker. Landlock before version 3 allows `truncate`."""
    machine, calls = _SYSTEM_CALLS[platform.machine()]
    load, is_equal, give, allow, refuse = 0x20, 0x15, 0x06, 0x7FFF0000, 0x00050001
    program = [
        (load, 0, 0, 4),
        (is_equal, 0, len(calls) + 2, machine),
        (load, 0, 0, 0),
        *((is_equal, len(calls) - number, 0, call) for number, call in enumerate(calls)),
        (give, 0, 0, allow),
        (give, 0, 0, refuse),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)
