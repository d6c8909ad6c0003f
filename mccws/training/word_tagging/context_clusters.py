"""Distributional clustering: groups the words of raw text by the neighbors that they occur with."""

import numpy as np
from scipy.sparse import coo_array
from sklearn.cluster import MiniBatchKMeans
from sklearn.preprocessing import normalize

from mccws.runtime.word_tagging.model import PARTS_OF_SPEECH

_MAX_CLUSTER_COUNT, _FUNCTION_WORD_COUNT, _MIN_WORD_COUNT = 200, 120, 5


def cluster_words(word_ids: np.ndarray, top_tags: np.ndarray) -> np.ndarray:
    """Cluster the words of the text `word_ids` by k-means on the Hellinger distance of their contexts.

    A context is a side, and the neighbor there: the word itself if it is very frequent, and otherwise its item of
    `top_tags`, which is indexed by word id, as the result is. Cluster ids start at 1, and a rare word gets 0.
    """
    counts, tag_count = np.bincount(word_ids, minlength=len(top_tags)), len(PARTS_OF_SPEECH) + 1
    ranks = (-counts).argsort(stable=True).argsort()
    contexts = np.where(ranks < _FUNCTION_WORD_COUNT, tag_count + ranks, top_tags).astype(np.int32)[word_ids]
    shape, ones = (len(counts), tag_count + _FUNCTION_WORD_COUNT), np.ones(len(word_ids), np.float32)
    is_frequent, cluster_ids = counts >= _MIN_WORD_COUNT, np.zeros(len(counts), np.uint8)
    sides = (coo_array((ones, (word_ids, np.roll(contexts, shift))), shape).tocsr() for shift in (1, -1))
    vectors = normalize(np.sqrt(np.hstack([side[is_frequent].toarray() for side in sides])))
    k_means = MiniBatchKMeans(min(_MAX_CLUSTER_COUNT, len(vectors)), batch_size=4096, random_state=0)
    cluster_ids[is_frequent] = 1 + k_means.fit(vectors, sample_weight=np.log(counts[is_frequent]) ** 2).labels_
    return cluster_ids
