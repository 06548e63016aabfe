"""What the stand-in device was asked to do, and how much of its memory is in use."""

import weakref
from dataclasses import dataclass


class OutOfMemoryError(MemoryError):
    pass


@dataclass
class Ledger:
    uploads: int = 0
    downloads: int = 0
    uploaded_bytes: int = 0
    downloaded_bytes: int = 0
    synchronisations: int = 0
    """Times that the host waited for the device. Every download is one."""
    launches: int = 0
    """Calls that would start at least one kernel."""
    looped_matrices: int = 0
    """Matrices that went to a solver which CuPy runs one matrix at a time."""
    memory_limit: int = 2**33
    reported_free_bytes: int | None = None
    """Set this to have the device promise more than it has."""
    peak_bytes: int = 0
    live_bytes: int = 0

    @property
    def transfers(self):
        return self.uploads + self.downloads

    def reset(self):
        """Start counting again. The memory settings, and the arrays that are alive, stay."""
        kept = (self.memory_limit, self.reported_free_bytes, self.live_bytes)
        self.__init__()
        self.memory_limit, self.reported_free_bytes, self.live_bytes = kept

    def upload(self, nbytes):
        self.uploads += 1
        self.uploaded_bytes += nbytes

    def download(self, nbytes):
        self.downloads += 1
        self.downloaded_bytes += nbytes
        self.synchronise()

    def synchronise(self):
        self.synchronisations += 1

    def allocate(self, buffer):
        if self.live_bytes + buffer.nbytes > self.memory_limit:
            raise OutOfMemoryError(f"Out of memory allocating {buffer.nbytes:,} bytes")
        self.live_bytes += buffer.nbytes
        self.peak_bytes = max(self.peak_bytes, self.live_bytes)
        weakref.finalize(buffer, self._release, buffer.nbytes)

    def free_bytes(self):
        return self.reported_free_bytes or self.memory_limit - self.live_bytes

    def _release(self, nbytes):
        self.live_bytes -= nbytes


LEDGER = Ledger()
