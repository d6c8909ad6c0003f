"""The methods of jieba's Tokenizer that expose its word frequencies. Segmentation uses none of them."""

import io
import math
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from typing import IO

from mccws.errors import MccwsError
from mccws.jieba._compat import resolve_filename, strdecode


def set_frequency(frequencies: dict[str, int], word: str, frequency: int) -> None:
    """Set the `frequency` of `word`, and give each of its absent prefixes frequency 0, as jieba does."""
    frequencies[word] = frequency
    while (word := word[:-1]) and word not in frequencies:
        frequencies[word] = 0


class FrequencyMethods:
    """The base class of `Tokenizer`, which supplies `FREQ` and `total`."""

    FREQ: dict[str, int]
    total: int

    @staticmethod
    def gen_pfdict(f: Iterable[str | bytes]) -> tuple[dict[str, int], int]:
        """Read `word frequency` lines from the file object `f`. Return a table like `FREQ`, and its total."""
        frequencies: dict[str, int] = {}
        for line_number, line in enumerate(f, 1):
            if fields := strdecode(line).removeprefix("\ufeff").split():
                if len(fields) < 2 or not fields[1].isdecimal():
                    raise MccwsError(f"{resolve_filename(f)}:{line_number}: expected a word and its frequency")
                set_frequency(frequencies, fields[0], int(fields[1]))
        return frequencies, sum(frequencies.values())

    def get_dict_file(self) -> IO[bytes]:
        """Return a binary file object with a `word frequency` line for each word of `FREQ`."""
        return io.BytesIO("".join(f"{word} {count}\n" for word, count in self.FREQ.items() if count).encode())

    def get_DAG(self, sentence: str) -> dict[int, list[int]]:
        """Map each index of `sentence` to the last indices of the words of `FREQ` that start there, or to itself."""
        frequencies, graph = self.FREQ, {}
        for start in range(len(sentence)):
            last_indices = []
            for last in range(start, len(sentence)):
                if (frequency := frequencies.get(sentence[start : last + 1])) is None:
                    break
                if frequency:
                    last_indices.append(last)
            graph[start] = last_indices or [start]
        return graph

    def calc(
        self, sentence: str, DAG: Mapping[int, Sequence[int]], route: MutableMapping[int, tuple[float, int]]
    ) -> None:
        """Fill `route` for each index of `sentence`.

        An item is the log probability of the best path through `DAG` from there, and its first word's last index.
        """
        route[len(sentence)] = 0, 0
        for start in reversed(range(len(sentence))):
            counts = {last: self.FREQ.get(sentence[start : last + 1]) or 1 for last in DAG[start]}
            route[start] = max((math.log(counts[last] / self.total) + route[last + 1][0], last) for last in counts)
