"""Add a column `words` to Parquet files that have a column `text`, on several processes of one machine.

python examples/with_datasets.py 'books/*.parquet' words.parquet 8
"""

import sys

from datasets import Dataset, Features, List, Value

import mccws


def add_words(texts: list[str | None], segmenter: mccws.Segmenter) -> dict[str, list[list[str]]]:
    return {"words": segmenter.cut_many((text or "" for text in texts), threads=1)}


if __name__ == "__main__":
    source, target, process_count = sys.argv[1:]
    dataset = Dataset.from_parquet(source)
    dataset.map(
        add_words,
        input_columns="text",
        fn_kwargs={"segmenter": mccws.load()},
        features=Features(dataset.features | {"words": List(Value("string"))}),
        batched=True,
        num_proc=int(process_count),
    ).to_parquet(target)
