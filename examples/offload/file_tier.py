"""A tier in one file that has no name, so that not even SIGKILL leaves it behind."""

import ctypes
import errno
import os
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from weakref import finalize, ref

import torch
from torch import Tensor

from .tier import Arrival

# glibc keeps freed blocks for itself until it is asked. Other C libraries have no such call.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
_TRIM_EVERY = 8 * 2**20  # bytes moved


class FileTier:
    """Holds CPU or CUDA tensors in `folder`, by default the system's temporary one."""

    device_types: tuple[str, ...] = ("cpu", "cuda")
    prefetch = 0  # reads block, so reading early would only cost memory

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = Path(tempfile.gettempdir() if folder is None else folder).absolute()
        if not self.folder.is_dir():
            raise NotADirectoryError(
                f"cannot offload to {self.folder}: it is not a folder. Create it, or name another."
            )
        self._file: Callable[[], _File | None] = lambda: None  # its copies keep it open

    def store(self, data: Tensor) -> "_FileCopy":
        try:
            file = self._file()
            if file is None or file.owner != os.getpid():
                file = _File(self.folder)
                self._file = ref(file)
            return _FileCopy(file, data)
        except OSError as error:
            raise OSError(
                error.errno,
                f"cannot offload {data.nbytes:,} bytes to {self.folder}: {error.strerror}. Pass "
                "FileTier a writable folder with more room, or raise min_bytes to offload less.",
            ) from None


class _FileCopy:
    def __init__(self, file: "_File", data: Tensor) -> None:
        self._file, self._size, self._device = file, data.nbytes, data.device
        self._start = file.reserve(self._size)
        release = finalize(self, file.release, self._start)
        try:
            file.move(os.pwritev, data.cpu(), self._start)
        except BaseException:
            release()  # now, since the traceback keeps this object alive
            raise

    def fetch(self) -> Arrival:
        host = torch.empty(self._size, dtype=torch.uint8, device="cpu")
        self._file.move(os.preadv, host, self._start)
        data = host.to(self._device)
        return lambda: data


class _File:
    """Backward frees the newest bytes first, which shrinks the file. Other gaps are reused."""

    def __init__(self, folder: Path) -> None:
        self.owner = os.getpid()
        with tempfile.TemporaryFile(dir=folder) as file:
            self._descriptor = os.dup(file.fileno())
        finalize(self, os.close, self._descriptor)
        self._ends: dict[int, int] = {}  # of the ranges in use, by their start
        self._lock = threading.RLock()  # the garbage collector may call `release` at any point
        self._moved = 0

    def reserve(self, size: int) -> int:
        with self._lock:
            start = 0
            for next_start, next_end in sorted(self._ends.copy().items()):
                if start + size <= next_start:
                    break
                start = next_end
            self._ends[start] = start + size
            return start

    def release(self, start: int) -> None:
        if os.getpid() != self.owner:  # a forked data loader must not cut its parent's file
            return
        with self._lock:
            end = self._ends.pop(start)
            last_end = max(self._ends.values(), default=0)
            if last_end < end:
                os.ftruncate(self._descriptor, last_end)

    def move(
        self, call: Callable[[int, list[memoryview], int], int], host: Tensor, start: int
    ) -> None:
        """Read or write all of `host`, which one call need not do."""
        self._moved += host.nbytes
        if _malloc_trim and self._moved >= _TRIM_EVERY:
            self._moved = 0
            _malloc_trim(ctypes.c_size_t(0))
        # Not Tensor.numpy(), which forbids resizing the storage ever after, as Megatron does.
        rest = memoryview((ctypes.c_char * host.nbytes).from_address(host.data_ptr()))
        while rest:
            count = call(self._descriptor, [rest], start)
            if count == 0:
                raise OSError(errno.EIO, "the offload file ends early; check its disk")
            rest, start = rest[count:], start + count
