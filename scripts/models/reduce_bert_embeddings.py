"""Rebuild the package's pretrained character embeddings: those of bert-base-chinese, reduced by PCA.

Downloads google-bert/bert-base-chinese (Devlin et al. 2019, Google; Apache-2.0) from the Hugging Face Hub.
"""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy
from huggingface_hub import hf_hub_download

from mccws.training.data.embeddings import BERT_TABLE

SOURCE_MODEL = "google-bert/bert-base-chinese"
EMBEDDING_DIM = 128


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    tokens = Path(hf_hub_download(SOURCE_MODEL, "vocab.txt")).read_text("utf-8").split("\n")
    token_ids = [token_id for token_id, token in enumerate(tokens) if len(token) == 1 and not token.isspace()]
    with safetensors.safe_open(hf_hub_download(SOURCE_MODEL, "model.safetensors"), "numpy") as weights:
        embeddings = weights.get_tensor("bert.embeddings.word_embeddings.weight")[token_ids]
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    embeddings -= embeddings.mean(axis=0)
    components = np.linalg.svd(embeddings, full_matrices=False).Vh[:EMBEDDING_DIM]
    tensors = {
        "characters": np.array([ord(tokens[token_id]) for token_id in token_ids], np.int32),
        "rows": (embeddings @ components.T).astype(np.float16),
    }
    metadata = {"credit": f"Reduced by PCA from the embeddings of {SOURCE_MODEL} (Google; Apache-2.0)."}
    safetensors.numpy.save_file(tensors, BERT_TABLE, metadata)


if __name__ == "__main__":
    main()
