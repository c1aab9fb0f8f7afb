from collections.abc import Callable
from typing import TypeAlias, TypedDict

# A name, the bytes of float64 values, the labels that they index if there are any, and whether they are integers.
Column: TypeAlias = tuple[str, bytes, list[str], bool]
Frames: TypeAlias = dict[str, list[tuple[str, list[Column]]]]
Watcher: TypeAlias = Callable[[list[str], float | None], None]

class Gathered(TypedDict):
    summary: str
    tables: list[tuple[str, list[Column]]]
    files: list[tuple[str, bytes]]

VERSION: str

def main(arguments: list[str]) -> int: ...
def run(arguments: list[str], frames: Frames, studies: list[tuple[str, str]], watcher: Watcher) -> Gathered: ...
def flags(command: str) -> list[tuple[str, str, bool]]: ...

class Likelihood:
    def __init__(self, arguments: list[str], frames: Frames, watcher: Watcher) -> None: ...
    def about(self) -> tuple[str, str, int]: ...
    def parameters(self) -> list[tuple[str, list[float]]]: ...
    def logliks(self, values: bytes, watcher: Watcher) -> bytes: ...
