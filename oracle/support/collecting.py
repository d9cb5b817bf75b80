"""Pauses the garbage collector for work that makes many objects and no garbage."""

import gc


class without_collecting:
    """The collector would go through large values, or the modules being imported, again and again and find nothing."""

    def __enter__(self) -> None:
        self._was_on = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._was_on:
            gc.enable()
