"""Add a column `words` to Parquet files that have a column `text`, on a Dask cluster whose workers have mccws.

python examples/with_dask.py 'books/*.parquet' words/ tcp://scheduler:8786    # or the count of local workers
"""

import sys

import dask.dataframe
import pandas as pd
import pyarrow as pa
from distributed import Client

import mccws

WORDS_TYPE = pa.list_(pa.string())


def add_words(partition: pd.DataFrame, segmenter: mccws.Segmenter) -> pd.DataFrame:
    words = segmenter.cut_many(partition["text"].fillna(""), threads=1)
    return partition.assign(words=pd.Series(words, partition.index, pd.ArrowDtype(WORDS_TYPE)))


if __name__ == "__main__":
    source, target, cluster = sys.argv[1:]
    local_options = {"threads_per_worker": 1, "dashboard_address": None}
    with Client(n_workers=int(cluster), **local_options) if cluster.isdecimal() else Client(cluster):
        frame, segmenter = dask.dataframe.read_parquet(source), mccws.load()
        empty_frame = add_words(frame.head(0), segmenter)
        frame.map_partitions(add_words, segmenter, meta=empty_frame).to_parquet(target, schema={"words": WORDS_TYPE})
