"""Runs a function in namespaces that hold only loopback, and that leave nothing behind.

The kernel does the cleaning: when the first process of a PID namespace ends, it kills all the
others, and the scratch folder is a tmpfs that goes with them. So even SIGKILL leaves nothing.
"""

import ctypes
import fcntl
import os
import select
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from private_slurm.errors import SetupError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# From Linux's headers. Python has os.unshare only from 3.12.
CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 1 << 17, 1 << 28, 1 << 29, 1 << 30
MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_REC, MS_SLAVE = 2, 4, 8, 1 << 14, 1 << 19
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1
PR_SET_PDEATHSIG = 1

FORBIDDEN = (
    "this machine forbids the namespaces that keep the cluster private ({}). Run as root, or ask "
    "for user namespaces to be allowed (sysctl user.max_user_namespaces, and on Ubuntu "
    "kernel.apparmor_restrict_unprivileged_userns). A container needs CAP_SYS_ADMIN and "
    "CAP_NET_ADMIN."
)


def run_isolated(work: Callable[[Path], int]) -> int:
    """Call `work(scratch_folder)` in a child process, in new namespaces, and return its status."""
    if sys.platform != "linux":
        raise SetupError("it needs Linux's namespaces. Run it on Linux, or in a virtual machine.")
    try:
        _unshare()
    except OSError as error:
        raise SetupError(FORBIDDEN.format(error)) from error
    watch, held = os.pipe()

    def first_process() -> int:
        os.close(held)
        _libc("prctl", PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if select.select([watch], [], [], 0)[0]:  # the parent died before prctl took effect
            return 1
        try:
            scratch = _mount()
            _raise_loopback()
        except OSError as error:
            raise SetupError(FORBIDDEN.format(error)) from error
        # Not work() itself: this process must stay free to reap the daemons' orphans.
        return _supervise(lambda: work(scratch))

    return _supervise(first_process)


def require_only_loopback() -> None:
    """The daemons authenticate nobody, so they may run only where nobody else can connect."""
    others = [name for _, name in socket.if_nameindex() if name != "lo"]
    if others:
        raise SetupError(
            f"refusing to start Slurm without authentication: the network namespace has "
            f"{', '.join(others)} besides loopback. If these are tunnels that the kernel adds to "
            f"each namespace, set the sysctl net.core.fb_tunnels_only_for_init_net=1."
        )


def _libc(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")


def _unshare() -> None:
    user, group = os.geteuid(), os.getegid()
    _libc("unshare", CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | (CLONE_NEWUSER if user else 0))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _mount() -> Path:
    def mount(kind: bytes | None, where: str, flags: int, options: bytes | None = None) -> None:
        _libc("mount", kind, where.encode(), kind, ctypes.c_ulong(flags), options)

    mount(None, "/", MS_REC | MS_SLAVE)  # or the mounts below would show outside too
    mount(b"proc", "/proc", MS_NOSUID | MS_NODEV | MS_NOEXEC)  # Slurm finds a job's processes there
    # Over a folder that exists and holds nobody's data: a new one would outlive SIGKILL.
    parent = "/run/lock" if os.path.isdir("/run/lock") else "/dev/shm"
    mount(b"tmpfs", parent, MS_NOSUID, b"mode=1777")
    scratch = Path(parent, "private-slurm")
    scratch.mkdir()
    return scratch


def _raise_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        # With 127.0.0.1 alone, the C library takes IPv4 for absent and Slurm resolves no name.
        second = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))
        fcntl.ioctl(handle, SIOCSIFADDR, second)


def _supervise(function: Callable[[], int]) -> int:
    """Run `function` in a child, pass stop signals on to it, and return its status."""
    sys.stdout.flush()
    # Held back until each side has its handler: a namespace's first process drops unhandled ones.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    child = os.fork()
    if child == 0:
        os._exit(_status_of(function))

    def pass_on(number: int, _frame: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    on_stop_signal(pass_on)
    while True:
        ended, status = os.wait()
        if ended == child:
            return shell_status(os.waitstatus_to_exitcode(status))


def on_stop_signal(handler: Callable[[int, object], None]) -> None:
    """Handle the stop signals, which a child of `run_isolated` starts with held back."""
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # keep nohup
            signal.signal(number, handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def shell_status(returncode: int) -> int:
    return 128 - returncode if returncode < 0 else returncode


def _status_of(function: Callable[[], int]) -> int:
    """A forked child must never return into its parent's code, whatever is raised."""
    try:
        return function()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except SetupError as error:
        print(f"private-slurm: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except BaseException:
        traceback.print_exc()
        return 1
