"""Ctrl-C, and a cluster's SIGTERM, around work that must be saved."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator

STOPS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def handling(numbers: Iterable[int], handler: Callable[[], None]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in numbers:
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: handler()))
        yield


@contextlib.contextmanager
def always_then(save: Callable[[], None]) -> Iterator[None]:
    """Call `save` however the block ends. A Ctrl-C stops the block, and waits for `save`."""
    is_saving = is_waiting = False

    def interrupt() -> None:
        nonlocal is_waiting
        if not (is_saving or isinstance(sys.exception(), KeyboardInterrupt)):
            raise KeyboardInterrupt
        is_waiting = True

    ours = [number for number in STOPS if signal.getsignal(number) is signal.default_int_handler]
    with handling(ours, interrupt):
        try:
            try:
                yield
            finally:
                is_saving = True
        finally:
            save()
    if is_waiting:
        raise KeyboardInterrupt
