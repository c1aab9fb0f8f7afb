"""Notes and a progress bar, in a notebook or on standard error."""

import sys
import time
from typing import Any, Self

# Quick calls, of which a sampler makes thousands, draw no bar.
DELAY_SECONDS = 0.5
REDRAW_SECONDS = 0.25
WIDTH = 30


class Progress:
    """Watches one call, and keeps its notes."""

    def __init__(self, quiet: bool) -> None:
        self.notes: list[str] = []
        self._quiet = quiet
        self._started = time.monotonic()
        self._next_draw = self._started + DELAY_SECONDS
        self._done = 0.0
        self._display: Any = None
        self._line = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._erase_line()
        if self._display is not None:
            self._display.update({"text/plain": "", "text/html": ""}, raw=True)

    def __call__(self, notes: list[str], done: float | None) -> None:
        self.notes += notes
        self._done = self._done if done is None else done
        if self._quiet:
            return
        for note in notes:
            self._erase_line()
            # Notebooks paint standard error red.
            print(note, file=sys.stdout if _in_notebook() else sys.stderr, flush=True)
        if time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + REDRAW_SECONDS
            self._draw()

    def _draw(self) -> None:
        gone = time.monotonic() - self._started
        text = f"{self._done:.0%}, {gone:.0f} s gone"
        if 0 < self._done < 1:
            text += f", {gone / self._done - gone:.0f} s left"
        if _in_notebook():
            bundle = {"text/plain": text, "text/html": f'<progress value="{self._done:.3f}"></progress> {text}'}
            if self._display is None:
                self._display = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
            else:
                self._display.update(bundle, raw=True)
        elif sys.stderr is not None and sys.stderr.isatty():
            self._line = f"[{'#' * round(self._done * WIDTH):{WIDTH}}] {text}".ljust(len(self._line))
            print(f"\r{self._line}", end="", file=sys.stderr, flush=True)

    def _erase_line(self) -> None:
        if self._line:
            print(f"\r{' ' * len(self._line)}\r", end="", file=sys.stderr, flush=True)
            self._line = ""


def _in_notebook() -> bool:
    return "IPython.display" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
