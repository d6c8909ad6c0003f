"""Builds all that a neural model trains on: the vocabulary, the lexicon and the batch sampler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mccws.corpora.registry import Corpus
from mccws.encoders.transformer import Pretrained, load_pretrained
from mccws.features.vocabulary import Vocabulary, build_feature_tables
from mccws.model.model import NO_WORDHOOD, TRANSFORMER, ModelSpec
from mccws.text.normalization import CharacterTable, normalize_text, unpack_character_table
from mccws.text.tags import ENTITIES
from mccws.training.config import Config
from mccws.training.config.run_config import limit_batch_size
from mccws.training.data.augmentation import build_swapped_sources
from mccws.training.data.batch_sampler import BatchSampler, build_gold_sources
from mccws.training.data.embeddings import Embeddings, load_embeddings
from mccws.training.data.encoded_corpus import EncodedCorpus, encode_corpus
from mccws.training.data.ngram_vocabulary import select_bigrams, select_wordhood_ngrams
from mccws.training.data.raw_text import list_text_files
from mccws.training.distillation import Teacher, build_pseudo_labeled_sources, build_raw_text_sources
from mccws.training.fine_tuning.preparation import prepare_fine_tuning
from mccws.training.fine_tuning.transfer import FineTuningSource
from mccws.training.lexicon.build import Lexicon, build_lexicon, deduplicate_rows, make_empty_lexicon
from mccws.training.lexicon.transfer import transfer_lexicon
from mccws.training.lexicon.word_counts import LexiconSource
from mccws.training.lexicon.word_lists import read_jieba_dictionary, read_word_list


@dataclass(frozen=True)
class TrainingData:
    """The inputs of the neural trainer."""

    spec: ModelSpec  # Its lexicon masks some word list entries, so that dev has a realistic OOV rate.
    vocabulary: Vocabulary  # The vocabulary of the saved model.
    start: Embeddings | Pretrained | FineTuningSource
    sampler: BatchSampler
    batch_characters: int
    trainable_bigrams: np.ndarray | None = None  # In local tuning: the only bigram rows that may change.


def prepare_training_data(
    corpora: Sequence[Corpus],
    config: Config,
    spec: ModelSpec,
    seed: int,
    source: FineTuningSource | None = None,
    world_size: int = 1,
    on_pseudo_labeling: Callable[[str, int], None] = lambda *_: None,
    is_local: bool = False,
) -> TrainingData:
    """Build the vocabulary, the lexicon and the batch sampler for `corpora`.

    `config` must be resolved for their size. `source` is the model to fine-tune, and `is_local` selects local tuning.
    The global batch size is `world_size` times that of one process.
    """
    start: Embeddings | Pretrained | FineTuningSource
    if source:
        spec = replace(spec, character_table=source.model.character_table, architecture=source.model.architecture)
    character_table, is_transformer = unpack_character_table(spec.character_table), config.encoder == TRANSFORMER
    if source:
        start, pretrained_characters = source, source.model.vocabulary.characters
    elif is_transformer:
        start = load_pretrained(config.transformer, config.transformer_layers)
        pretrained_characters = normalize_text(character_table, start.list_characters())
        spec = replace(spec, architecture=spec.architecture._replace(transformer=start.get_config()))
    else:
        start = load_embeddings(config.vectors, config.character_width, character_table)
        pretrained_characters = start.characters
    teacher = (
        Teacher(config.teacher, corpora, on_pseudo_labeling, config.min_teacher_uncertainty) if config.teacher else None
    )
    texts = [encode_corpus(character_table, corpus.train, spec.tag_set) for corpus in corpora]
    corpus_size = sum(len(text.normalized) for text in texts)
    gold_characters, pseudo_labeled_sources = (config.passes or 0) * corpus_size, []
    if teacher and config.raw_text:
        pseudo_labeled_sources = [*build_raw_text_sources(teacher, spec, config, gold_characters)]
    all_texts = [*texts, *(weighted.text for weighted in pseudo_labeled_sources)]
    corpus_characters = (np.flatnonzero(np.bincount(block.normalized)) for text in all_texts for block in text.slices())
    bigrams = select_bigrams(all_texts, config.least_bigram_count, config.most_bigrams if config.bigram_width else 0)
    training_texts, lexicon_texts, trainable_bigrams, ngrams = texts, texts, None, spec.vocabulary.strings
    corrected_words: list[np.ndarray] = []
    if source:
        training_texts, lexicon_texts, corrected_words, bigrams, trainable_bigrams = prepare_fine_tuning(
            source, corpora, texts, bigrams, config, is_local
        )
        ngrams = source.model.vocabulary.strings
    elif config.wordhood != NO_WORDHOOD:
        ngrams = select_wordhood_ngrams(texts, config, character_table)
    lexicon = _build_lexicon(corpora, lexicon_texts, character_table, config, spec, source, corrected_words)
    characters = np.unique(np.concatenate([pretrained_characters, *corpus_characters])).astype(np.int32)
    vocabulary = Vocabulary(characters, bigrams, lexicon.words, lexicon.training_categories, ngrams)

    if teacher and not config.raw_text:
        pseudo_labeled_sources += build_pseudo_labeled_sources(
            teacher, corpora, config, character_table, gold_characters, seed
        )
    corpus_weights = [corpus.weight for corpus in corpora]
    weighted_sources = build_gold_sources(
        training_texts, corpus_weights, config.sampling_exponent, config.lexicon_dropout
    )
    if spec.tag_set.task == ENTITIES:
        weighted_sources += [
            *build_swapped_sources(weighted_sources, config.entity_swap_ratio, config.passes or 0, seed)
        ]
    weighted_sources += pseudo_labeled_sources
    batch_characters = limit_batch_size(config, corpus_size)
    sampler = BatchSampler(
        weighted_sources,
        build_feature_tables(vocabulary, len(corpora), spec.feature_config),
        spec.tag_set,
        characters=gold_characters * sum(weighted.sampling_weight for weighted in weighted_sources),
        batch_characters=batch_characters * world_size,
        seed=seed,
        bucket_by_length=config.bucket_by_length,
        padded=is_transformer,
    )
    words, categories = deduplicate_rows(lexicon.words, lexicon.final_categories)
    dev_spec = replace(spec, vocabulary=vocabulary._replace(categories=lexicon.dev_categories))
    saved_vocabulary = vocabulary._replace(words=words, categories=categories)
    return TrainingData(dev_spec, saved_vocabulary, start, sampler, batch_characters, trainable_bigrams)


def _build_lexicon(
    corpora: Sequence[Corpus],
    texts: list[EncodedCorpus],
    character_table: CharacterTable,
    config: Config,
    spec: ModelSpec,
    source: FineTuningSource | None,
    corrected_words: Sequence[np.ndarray],
) -> Lexicon:
    if not config.lexicon_width:
        return make_empty_lexicon(len(corpora), spec.feature_config.channels)
    lexicon_sources = [
        LexiconSource(
            text,
            encode_corpus(character_table, corpus.dev),
            corpus.lexicon and encode_corpus(character_table, corpus.lexicon),
        )
        for corpus, text in zip(corpora, texts, strict=True)
    ]
    if source:
        return transfer_lexicon(source, lexicon_sources, spec, corrected_words)
    dictionary = read_jieba_dictionary(character_table) if config.jieba_dictionary else None
    word_lists = [read_word_list(path, character_table) for path in list_text_files(config.word_lists)]
    return build_lexicon(lexicon_sources, dictionary, bool(config.teacher and not config.raw_text), word_lists)
