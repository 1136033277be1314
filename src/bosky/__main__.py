"""The process of the `bosky` command, and of `python -m bosky`."""

import gc
import sys

from bosky.cli.app import main

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _WithoutPandas:
    """No command uses pandas. Arrow would import it anyway, which takes a third of a short run."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The bosky command does without pandas.", name=name)


def start() -> None:
    sys.meta_path.insert(0, _WithoutPandas)
    # Imports leave so many objects that looking among them for cycles would be slow.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()  # Or Python would look once more, on its way out.
    sys.exit(status)


if __name__ == "__main__":
    start()
