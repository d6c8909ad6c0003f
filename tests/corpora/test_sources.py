import gzip
import json
import mmap
import os

import datasets
import numpy as np
import pytest

from mccws import MccwsError
from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_labels, get_sentences
from mccws.text.unicode_tables import build_character_table
from mccws.training.config import Config
from mccws.training.data.encoded_corpus import encode_corpus
from mccws.training.loop import train
from mccws.training.model_spec import build_model_spec
from mccws.training.preparation import prepare_training_data

SENTENCES = [["王明", "在"], ["北京"]]


@pytest.fixture
def read(write):
    return lambda entry, split="train", **options: Registry(
        read_manifest(write("m.yaml", f"corpora: {{a: {{{entry}}}}}")), **options
    ).read("a", split)


def test_a_split_may_be_several_files_or_a_glob(write, read, run, tmp_path):
    for name, line in (("语料/b/2.txt", "二"), ("语料/a/1.txt", "一"), ("x[1].txt", "三\n四")):
        write(name, line)
    entry = "format: words, train: ['语料/**/*.txt', 'x[1].txt']"
    assert get_sentences(read(entry)) == [["一"], ["二"], ["三"], ["四"]]
    assert [get_sentences(read(f"{entry}, test_share: 0.25", split)) for split in ("train", "test")] == [
        [["一"], ["二"], ["三"]],
        [["四"]],
    ]
    assert run("fetch", "--manifest", tmp_path / "m.yaml")[2].count("  present ") == 3
    with pytest.raises(MccwsError, match=r"\*\.none: no such file"):
        read("format: words, train: '*.none'")


def test_a_data_set_is_read_by_its_columns(read, tmp_path):
    tags = datasets.List(datasets.ClassLabel(names=["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]))
    columns = {
        "words": SENTENCES,
        "text": ["王明 在", "北京"],
        "pos": [["nr", "p"], ["ns"]],
        "tokens": [[*"王明在"], [*"北京"]],
        "ner": [[1, 2, 0], [3, 4]],
    }
    table = datasets.Dataset.from_dict(columns).cast_column("ner", tags)
    table.to_parquet(tmp_path / "t.parquet")
    table.to_csv(tmp_path / "t.csv")
    table.to_json(tmp_path / "directory" / "train.jsonl")
    datasets.DatasetDict(train=table, validation=table.select([1])).save_to_disk(tmp_path / "saved")
    for source in (
        "t.parquet, words: words",
        "'*.parquet', words: text",
        "t.csv, words: text",
        "saved, words: words",
        "directory, words: words",
    ):
        assert get_sentences(read(f"format: words, train: {{dataset: {source}}}")) == SENTENCES
    assert get_sentences(read("format: words, train: x, dev: {dataset: saved, words: words}", "dev")) == [["北京"]]
    assert get_labels(read("format: columns, train: {dataset: saved, words: tokens, tags: ner}")) == [
        ["PER", ""],
        ["LOC"],
    ]
    assert (
        get_labels(read("format: word_pos, train: {dataset: saved, words: words, tags: pos}", pos=True))
        == columns["pos"]
    )
    for source, message in (
        ("saved, words: word", "no column 'word', only words"),
        ("saved, words: words, split: test", "no split 'test'"),
        ("saved, words: ner", "row 1: expected a list of strings"),
        ("saved, words: words, tags: pos", "`tags` goes with"),
        ("t.csv, words: words", "row 1: this is a list that was saved as text"),
        ("none.jsonl, words: words", "no such file"),
        ("saved", "needs `words`"),
    ):
        with pytest.raises(MccwsError, match=message):
            read(f"format: words, train: {{dataset: {source}}}")


JSON_LINES = "format: words, train: {dataset: t.jsonl, words: words}"


def test_json_lines_may_have_boms_and_blank_rows(read, write):
    write("t.jsonl", '\ufeff{"words": ["王明", "在"]}\r\n\u3000\r\n\ufeff{"words": "\\ud842\\udfb7 林", "id": 1}')
    assert get_sentences(read(JSON_LINES)) == [["王明", "在"], ["𠮷", "林"]]
    with pytest.raises(MccwsError, match="has no splits"):  # Even though the file is now cached.
        read("format: words, train: {dataset: t.jsonl, words: words, split: train}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"words": ["b', "not one complete JSON"),
        ("[" * 500_000, "not one complete JSON"),
        ("null", "expected a JSON object"),
        ('["b"]', "expected a JSON object"),
        ('{"text": "b"}', "no column 'words', only text"),
        ('{"words": [1]}', "expected a list of strings"),
        ('{"words": ["\\ud83d"]}', "lone surrogate"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_json_line_is_named(read, write, line, message):
    write("t.jsonl", '{"words": ["a"]}\r\n\r\n' + line + '\r\n{"words": ["c"]}\r\n')
    with pytest.raises(MccwsError, match=rf"t\.jsonl:3: .*{message}"):
        read(JSON_LINES)


def test_a_name_that_is_no_path_goes_to_the_hub(read, monkeypatch):
    def load_dataset(*arguments, **options):
        assert (arguments, options) == (("team/corpus", "zh"), {"revision": "v1"})
        return datasets.DatasetDict(big=datasets.Dataset.from_dict({"tokens": SENTENCES}))

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert (
        get_sentences(
            read("format: words, train: {dataset: team/corpus, config: zh, revision: v1, split: big, words: tokens}")
        )
        == SENTENCES
    )


def test_text_on_disk_trains_the_same_model(sample_corpora, tmp_path, monkeypatch):
    config = Config(passes=1, evaluations=1, jieba_dictionary=False)
    train(sample_corpora, config, tmp_path / "memory")
    monkeypatch.setattr("mccws.training.data.spooled_array._MAX_BYTES_IN_MEMORY", 100)
    train(sample_corpora, config, tmp_path / "disk")
    assert (tmp_path / "disk/model.json").read_bytes() == (tmp_path / "memory/model.json").read_bytes()
    text = encode_corpus(build_character_table(), sample_corpora[0].train)
    assert isinstance(text.normalized.base.base, mmap.mmap)
    slices = [*text.slices(300)]
    assert len(slices) > 5 and np.array_equal(
        np.concatenate([text_slice.normalized for text_slice in slices]), text.normalized
    )
    assert np.array_equal(np.concatenate([text_slice.word_spans()[1] for text_slice in slices]), text.word_spans()[1])


def test_a_large_corpus_is_split_into_batches_of_the_requested_size(write):
    write("a.txt", "我们 明天 去 图书馆\n" * 40_000)
    corpora = [Registry(read_manifest(write("m.yaml", "corpora: {a: {format: words, train: a.txt}}"))).load_corpus("a")]
    config = Config(passes=1, jieba_dictionary=False, least_batches=1, batch_characters=4000)
    sizes = prepare_training_data(corpora, config, build_model_spec(corpora, config), 0).sampler.batch_sizes
    assert sizes.sum() == 8 * 39_500 and 3100 < sizes.min() <= sizes.max() <= 3200


def test_words_and_tags_are_taken_as_given(read, write):
    entry = "format: word_pos, train: {dataset: t.jsonl, words: words, tags: pos}"
    row = {"words": ["19980101-01-001-002号", "[约翰", "·", "史密斯", "1/2"], "pos": ["m", "NNP", "/", "N]P", "a/b"]}
    write("t.jsonl", json.dumps(row))
    dataset = read(entry, pos=True)
    assert (get_sentences(dataset), get_labels(dataset)) == ([row["words"]], [row["pos"]])
    for format in ("word_pos", "columns"):
        write("t.jsonl", json.dumps({"words": ["约翰", "来"], "pos": ["O", None]}))
        with pytest.raises(MccwsError, match=r"t\.jsonl:1: the word '来' has no tag"):
            read(entry.replace("word_pos", format))


def test_only_string_cells_are_checked_for_plausibility(read, write):
    words = ["剧情", "/", "爱情", "/", "战争"]
    write("t.jsonl", (json.dumps({"words": words}) + "\n") * 10)
    assert get_sentences(read(JSON_LINES)) == [words] * 10
    write("t.jsonl", (json.dumps({"words": " ".join(words)}) + "\n") * 10)
    with pytest.raises(MccwsError, match="saw the separator '/'"):
        read(JSON_LINES)


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.parquet", "plain/train.csv", "card/train.json", "saved"])
def test_a_changed_file_with_its_old_mtime_gives_the_new_rows(read, write, tmp_path, name):
    path = tmp_path / name
    write("card/README.md", "# Card\n")
    for word in ("甲", "乙"):
        table = datasets.Dataset.from_dict({"text": [f"{word} 好"]})
        table._fingerprint = "unchanged"
        getattr(table, f"to_{path.suffix[1:]}" if path.suffix else "save_to_disk")(path)
        for child in tmp_path.rglob("*"):
            os.utime(child, (1e9, 1e9))
        source = name.partition("/")[0]
        assert get_sentences(read(f"format: words, train: {{dataset: {source}, words: text}}")) == [[word, "好"]]


@pytest.mark.parametrize(
    ("name", "encoding", "content"),
    [
        ("t.jsonl.gz", "utf-8", '{"text": "王明 在"}\n{"text": "NA"}\n{"text": "007"}'),
        ("t.json", "gb18030", '[\r\n{"text": "王明 在"},\r\n{"text": ["NA"]}, {"text": "007"}]'),
        ("t.JSON.gz", "utf-8", '\ufeff{"text":\n"王明 在"}\n{"text": "NA"}\n{"text": "007"}'),
        ("c[1].csv", "utf-8", '\ufeffid,text\r\n1,"王明\r\n在"\r\n,\r\n2,NA\r\n3,\r\n4,007'),
        ("t.csv.gz", "gb18030", "语料\n\ntext\n王明 在\nNA\n\n007\n"),
        ("t.tsv", "utf-16", "id\ttext\n1\t王明 在\n2\tNA\n3\t007\n"),
        ("directory/train.csv", "gb18030", "text\n王明 在\nNA\n007\n"),
    ],
)
def test_data_set_files_as_users_save_them(read, write, name, encoding, content):
    write(name, gzip.compress(content.encode(encoding)) if name.endswith(".gz") else content.encode(encoding))
    entry = f"format: words, encoding: {encoding}, train: {{dataset: '{name.partition('/')[0]}', words: text}}"
    assert get_sentences(read(entry)) == [["王明", "在"], ["NA"], ["007"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "text\n好\n好 , 的\n", r"t\.csv:3: the header has 1 cells, but this row has 2"),
        ("t.csv", 'text\n"好\n', r"t\.csv:2: not valid CSV"),
        ("t.csv", "id;text\n1;好\n", "no column 'text', only id;text"),
        ("t.json", '[\n{"text": 好}]', r"t\.json:2: not valid JSON"),
        ("t.json", '[{"text": "好"}, {}]', r"t\.json: row 2: this row has no column 'text'"),
        ("t.parquet", "text", "cannot be read as Parquet"),
    ],
)
def test_an_invalid_data_set_file_names_the_cause(read, write, name, content, message):
    write(name, content)
    with pytest.raises(MccwsError, match=message):
        read(f"format: words, train: {{dataset: {name}, words: text}}")
