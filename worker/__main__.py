"""The entry of a worker process. The supervisor starts it, with a socket to talk through."""

import signal
import sys
from multiprocessing.connection import Connection

if __name__ == "__main__":
    # Ctrl-C reaches every process of the terminal, but it is the supervisor that acts on it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    from eigenpress.worker.process import serve

    serve(Connection(int(sys.argv[1])))
