"""The process's one OpenGL context, on a thread of its own, started on first use.

A context belongs to one thread at a time, and a thread to one context. With a thread to itself,
ours serves callers on any thread, and never displaces the context of a window or another library.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from hylo_core import EnvironmentFault, MissingDependencyError

T = TypeVar("T")


class GLThread:
    """Runs functions, one at a time, where the context is current."""

    def __init__(self) -> None:
        self.lost = False  # to a fork
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None
        self._context: Any = None

    def run(self, function: Callable[[], T]) -> T:
        if self.lost:
            raise EnvironmentFault(
                "OpenGL doesn't survive fork, and the parent process had rendered already. Start "
                'workers with "spawn" or "forkserver", as in gymnasium.make_vec(..., '
                'vector_kwargs={"context": "spawn"}), or start them before the first frame.'
            )
        if threading.current_thread() is self._thread:  # the garbage collector runs anywhere
            return function()
        if self._thread is None:
            self._start()
        future: Future[T] = Future()
        self._jobs.put((function, future))
        try:
            return future.result()
        finally:
            future.exception()  # waits: after Ctrl-C too, the job is using the caller's simulation

    def _start(self) -> None:
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="hylo-gl", daemon=True)
                self._thread.start()

    def _serve(self) -> None:
        while True:
            self._complete(*self._jobs.get())

    def _complete(self, function: Callable[[], Any], future: Future[Any]) -> None:
        try:
            self._context = self._context or _open_context()
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    def after_fork(self) -> None:
        # The driver's own threads are gone too, whoever started it, and it would wait for them.
        others = getattr(sys.modules.get("mujoco.egl"), "EGL_DISPLAY", None)
        if self._context is None and others is None:
            GLThread.__init__(self)
        else:
            self.lost = True


def _open_context() -> Any:
    chosen = os.environ.get("MUJOCO_GL", "").lower().strip()
    import_triton_apart()
    backend = _choose_backend(chosen)
    try:
        context = importlib.import_module(backend).GLContext(1, 1)  # frames have their own buffers
        if not getattr(context, "_context", True):  # GLFW only warns
            raise RuntimeError("there is no display")
        context.make_current()
    except Exception as error:  # PyOpenGL reports a missing library in many ways
        hint = f"MUJOCO_GL is {chosen!r}: unset it to use whatever works. " if chosen else ""
        raise MissingDependencyError(
            f"Rendering needs OpenGL, which didn't start ({backend}: {error!r:.200}). {hint}"
            "On Debian or Ubuntu, install it with: "
            "apt-get install libegl1 libgl1 libgl1-mesa-dri libegl-mesa0 libosmesa6"
        ) from error
    return context


def import_triton_apart() -> None:
    """Keep Triton, which torch imports with its first optimiser, from crashing the process.

    It brings an LLVM of its own, and by default would bind to the one that Mesa loads.
    """
    if sys.platform == "linux" and importlib.util.find_spec("triton"):
        usual = sys.getdlopenflags()
        sys.setdlopenflags(usual | os.RTLD_DEEPBIND)
        try:
            importlib.import_module("triton")
        finally:
            sys.setdlopenflags(usual)


def _choose_backend(chosen: str) -> str:
    """Return a module with a `GLContext`. That of `mujoco` itself was fixed at its import."""
    if chosen in ("egl", "osmesa", "glfw", "cgl"):
        return f"mujoco.{chosen}"
    if sys.platform != "linux" or chosen not in ("", "enable", "enabled", "on", "true", "1"):
        return "mujoco"
    wants_osmesa = os.environ.get("PYOPENGL_PLATFORM", "").lower() == "osmesa"
    return "mujoco.egl" if not wants_osmesa and _has_egl_device() else "mujoco.osmesa"


def name_backend_for_others() -> None:
    """Without MUJOCO_GL, Gymnasium tries a window first, and fails where there is no display."""
    if (backend := _choose_backend("")) != "mujoco":
        os.environ.setdefault("MUJOCO_GL", backend.partition(".")[2])


def _has_egl_device() -> bool:
    """Ask EGL directly: once `mujoco.egl` is imported, even in vain, OSMesa can't be used."""
    try:
        find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    except OSError:
        return False
    find.restype = ctypes.CFUNCTYPE(ctypes.c_uint, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    query, count = find(b"eglQueryDevicesEXT"), ctypes.c_int()
    return bool(query and query(0, None, ctypes.byref(count)) and count.value)


gl_thread = GLThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=gl_thread.after_fork)
