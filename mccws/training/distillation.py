"""Distillation: a teacher model pseudo-labels text under each criterion, and the student learns from it beside gold.

The text is the user's raw text or, without any, the training text of the other corpora. The teacher's lexicon contains
the words of those corpora, so there the student gets a leave-one-corpus-out lexicon, and meets OOV words.
"""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, pairwise
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from mccws import __version__
from mccws.corpora.arrow_cache import read_cached
from mccws.corpora.formats.sentence import Sentence
from mccws.corpora.registry import Corpus
from mccws.corpora.schema import SCHEMA, TAGGED_SCHEMA, as_dataset, concatenate_corpora, get_texts
from mccws.errors import MccwsError
from mccws.model.model import ModelSpec
from mccws.model.serialization import METADATA_FILENAME, find_model_directory, load_model
from mccws.runtime.decoder import Decoder
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.tagger import Tagger, open_decoder
from mccws.runtime.tokens import Span
from mccws.system.text_files import hash_file
from mccws.text.normalization import CharacterTable, unpack_character_table
from mccws.text.tags import WORDS
from mccws.training.config import DistillationConfig
from mccws.training.data.augmentation import insert_random_symbols, synthesize_oov_words
from mccws.training.data.batch_sampler import WeightedSource
from mccws.training.data.encoded_corpus import encode_corpus
from mccws.training.data.raw_text import read_raw_text, sample_lines
from mccws.training.ensemble import cut_with_ensemble
from mccws.training.lexicon.build import get_final_variant, get_leave_one_corpus_out_variant

_SAMPLING_EXPONENT = 0.4  # Low, to oversample the small corpora, which are the ones outside the news domain.
_PART_CHARACTERS = 500_000  # Labels are cached in parts of this size.
_DEFAULT_CRITERION_WEIGHT = 4  # Its share of the raw text, relative to that of another criterion.


class Teacher:
    """The teacher model, or the ensemble of segmenters, in `directories`.

    Its labels are cached on disk, as a transformer may take hours.
    """

    def __init__(
        self,
        directories: Sequence[Path],
        corpora: Sequence[Corpus],
        on_labeling: Callable[[str, int], None],
        min_uncertainty: float = 0.0,
    ) -> None:
        """`on_labeling` receives the criterion and the remaining character count when a labeling misses the cache."""
        if len(directories) > 1 and corpora[0].task != WORDS:
            raise MccwsError(f"`teacher` names {len(directories)} models, but only segmenters can form an ensemble")
        self._directory, self._on_labeling, self._min_uncertainty = directories[0], on_labeling, min_uncertainty
        self._decoders = [_open_teacher(directory, corpora) for directory in directories]
        hashes = [hash_file(find_model_directory(path) / METADATA_FILENAME) for path in directories]
        self._fingerprint = str((hashes, min_uncertainty))

    def check_labels(self, spec: ModelSpec) -> None:
        """Raise an error if the teacher can give a label that the student's criterion lacks."""
        for criterion, labels in zip(spec.criteria, spec.tag_set.criterion_labels, strict=False):
            if unknown_labels := sorted({*cast(Tagger, self._decoders[0]).labels(criterion)} - {*labels}):
                raise MccwsError(
                    f"{self._directory}: the teacher has the label {unknown_labels[0]!r}, "
                    f"which the training text of {criterion} lacks"
                )

    def label(self, sentences: pa.Array, criterion: str) -> Dataset:
        """Label `sentences` under `criterion`. Duplicates are labeled once."""
        encoded = sentences.dictionary_encode()
        character_offsets = np.r_[0, pc.utf8_length(encoded.dictionary).to_numpy().cumsum()]
        part_starts = np.unique(
            character_offsets.searchsorted(np.r_[0 : character_offsets[-1] : _PART_CHARACTERS, character_offsets[-1]])
        )
        parts, is_reported = [], False

        def label_part(texts: list[str], start: int) -> tuple[Iterator[Sentence], pa.Schema]:
            nonlocal is_reported
            if not is_reported:
                self._on_labeling(criterion, int(character_offsets[-1] - character_offsets[start]))
                is_reported = True
            decoder = self._decoders[0]
            if isinstance(decoder, Tagger):
                return map(_to_tagged_sentence, texts, decoder.tag_many(texts, criterion)), TAGGED_SCHEMA
            labeled_words = cut_with_ensemble(
                cast(list[Segmenter], self._decoders), texts, criterion, self._min_uncertainty
            )
            return (Sentence(0, words) for words in labeled_words), SCHEMA

        for start, end in pairwise(part_starts.tolist()):
            texts = encoded.dictionary[start:end].to_pylist()
            key = (__version__, self._fingerprint, criterion, hashlib.sha256("\n".join(texts).encode()).hexdigest())
            parts.append(read_cached(key, partial(label_part, texts, start)))
        labeled = concatenate_corpora(parts)
        has_duplicates = len(labeled) < len(sentences)
        return as_dataset(labeled.data.table.take(encoded.indices), labeled._fingerprint) if has_duplicates else labeled


def _open_teacher(directory: Path, corpora: Sequence[Corpus]) -> Decoder:
    decoder = open_decoder(load_model(directory))
    if (task := getattr(decoder, "task", WORDS)) != corpora[0].task:
        raise MccwsError(
            f"{directory}: the teacher's task is {task}, but that of {corpora[0].name} is {corpora[0].task}"
        )
    if not {corpus.name for corpus in corpora} <= {*decoder.criteria}:
        raise MccwsError(
            f"{directory}: the corpora are not all among the teacher's criteria: {', '.join(decoder.criteria)}"
        )
    return decoder


def _to_tagged_sentence(text: str, spans: Sequence[Span]) -> Sentence:
    """The text between two spans becomes a token outside any entity."""
    offsets = [0, *(offset for span in spans for offset in (span.start, span.end)), len(text)]
    labels = ["", *(label for span in spans for label in (span.label, ""))]
    tokens = ["".join(text[start:end].split()) for start, end in pairwise(offsets)]
    return Sentence(0, [*filter(None, tokens)], [*compress(labels, tokens)])


def build_raw_text_sources(
    teacher: Teacher, spec: ModelSpec, config: DistillationConfig, character_count: float
) -> Iterator[WeightedSource]:
    """Yield a source of pseudo-labeled raw text for each criterion.

    Sampling weights are relative to `character_count`, the number of gold characters that the run samples.
    """
    teacher.check_labels(spec)
    weights = np.array([_DEFAULT_CRITERION_WEIGHT if name == spec.default_criterion else 1 for name in spec.criteria])
    fractions, character_table = weights / weights.sum(), unpack_character_table(spec.character_table)
    budget = min(config.raw_text_ratio * character_count, config.most_taught_characters or np.inf)
    for criterion, lines in enumerate(sample_lines(read_raw_text(config.raw_text), (budget * fractions).tolist())):
        labeled = encode_corpus(character_table, teacher.label(lines, spec.criteria[criterion]), spec.tag_set)
        variants = np.full(len(lines), get_final_variant(criterion, len(spec.criteria)))
        yield WeightedSource(labeled, criterion, variants, config.raw_text_ratio * fractions[criterion])


def build_pseudo_labeled_sources(
    teacher: Teacher,
    corpora: Sequence[Corpus],
    config: DistillationConfig,
    character_table: CharacterTable,
    character_count: float,
    seed: int,
) -> Iterator[WeightedSource]:
    """Yield a source of the other corpora's text for each criterion.

    Sampling weights are relative to `character_count`, the number of gold characters that the run samples.
    """
    if len(corpora) < 2:
        raise MccwsError(f"{config.teacher[0]}: distillation needs `raw_text`, or at least two corpora")
    rng = np.random.default_rng(seed)
    texts = [get_texts(corpus.train) for corpus in corpora]
    augmented = [corpus.name in config.new_word_criteria for corpus in corpora]
    weights = [config.new_word_share if is_augmented else config.taught_share for is_augmented in augmented]
    distinct_fraction = min(1, (config.most_taught_characters or np.inf) / (sum(weights) * character_count))
    for criterion, (corpus, is_augmented, weight) in enumerate(zip(corpora, augmented, weights, strict=True)):
        sentences, corpus_indices = _sample_other_corpora(
            texts, criterion, weight * character_count, distinct_fraction, rng
        )
        labeled = encode_corpus(character_table, teacher.label(sentences, corpus.name))
        variants = get_leave_one_corpus_out_variant(criterion, corpus_indices, len(corpora))
        if is_augmented:
            labeled = insert_random_symbols(
                synthesize_oov_words(labeled, rng, math.ceil(1 / distinct_fraction)), rng.spawn(1)[0]
            )
        yield WeightedSource(labeled, criterion, variants, weight)


def _sample_other_corpora(
    texts: list[pa.ChunkedArray],
    excluded_index: int,
    character_count: float,
    distinct_fraction: float,
    rng: np.random.Generator,
) -> tuple[pa.Array, np.ndarray]:
    """Sample sentences of about `character_count` characters, and return them with their corpus indices.

    Only `distinct_fraction` of them are distinct; the rest are repeats.
    """
    sizes = np.array([pc.sum(pc.utf8_length(text)).as_py() for text in texts])
    weights = sizes**_SAMPLING_EXPONENT * (np.arange(len(texts)) != excluded_index)
    counts = np.ceil(character_count * weights / weights.sum() / sizes * [*map(len, texts)]).astype(int)
    samples = (
        text.take(np.resize(rng.permutation(len(text))[: math.ceil(count * distinct_fraction)], count))
        for text, count in zip(texts, counts, strict=True)
    )
    sentences = pa.concat_arrays([chunk.cast(pa.large_string()) for sample in samples for chunk in sample.chunks])
    return sentences, np.repeat(np.arange(len(texts)), counts)
