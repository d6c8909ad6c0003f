"""The names of the packaged models, and MCCWS_MODEL. No test depends on the words that `open` predicts."""

import gzip
import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from spacy.vocab import Vocab

import mccws
from mccws import jieba
from mccws.integrations import sklearn, spacy
from mccws.jieba import analyse, posseg
from mccws.keywords import statistics
from mccws.model import ancestry, default_model
from mccws.model.serialization import BUNDLED_MODEL, OPEN_MODEL, PACKAGED_MODELS, load_model, save_model

TEXT = "王小明在北京大学研究人工智能，中国人民银行的第三十二个项目已经完成了。"
OLD_PICKLES = Path(__file__).parents[1] / "format_2" / "pickles"


def clear_default_caches():
    mccws._get_default_segmenter.cache_clear()
    default_model.find_default_directory.cache_clear()
    ancestry.select_default_packaged_model.cache_clear()
    posseg._load_tagger.cache_clear()


@pytest.fixture
def set_default(monkeypatch):
    """Set MCCWS_MODEL as if this were a new process."""

    def set_variable(value):
        monkeypatch.setenv("MCCWS_MODEL", str(value))
        clear_default_caches()

    monkeypatch.setattr(posseg, "_is_tagger_enabled", False)
    yield set_variable
    clear_default_caches()


def test_open_is_shared_and_has_its_own_criteria(bundled):
    segmenter = mccws.load("open")
    assert segmenter is mccws.load(Path("open")) is mccws.load(OPEN_MODEL) and bundled is mccws.load("bundled")
    assert {*segmenter.criteria} == {"gsd", "coarse"}
    assert len(pickle.dumps(segmenter)) < 1000


@pytest.mark.parametrize("name", PACKAGED_MODELS)
def test_only_a_directory_with_a_model_takes_precedence_over_a_name(name, sample_model, tmp_path, monkeypatch):
    packaged = mccws.load(name)
    monkeypatch.chdir(tmp_path)
    Path(name).mkdir()
    assert mccws.load(name) is packaged
    shutil.copytree(sample_model, name, dirs_exist_ok=True)
    assert mccws.load(name).criteria == mccws.load(sample_model).criteria
    assert pickle.loads(pickle.dumps(packaged)).criteria == packaged.criteria


@pytest.mark.parametrize("criterion", ["gsd", "coarse"])
def test_coarse_words_and_search_tokens_of_open_consist_of_its_words(criterion):
    segmenter = mccws.load("open")
    words, coarse_words = (
        {*map(tuple, variant.spans(TEXT, criterion).tolist())} for variant in (segmenter, segmenter.with_coarse_words())
    )
    assert {end for _, end in coarse_words} <= {end for _, end in words}
    assert words | coarse_words <= {*map(tuple, segmenter.spans(TEXT, criterion, search=True).tolist())}
    assert segmenter.with_coarse_words().cut("人工智能", criterion) == ["人工智能"]


@pytest.mark.parametrize("model", ["open", "sample"])
def test_the_variable_selects_the_model_of_calls_commands_and_adapters(model, set_default, sample_model, run, write):
    set_default(model := sample_model if model == "sample" else model)
    expected = mccws.load(model)
    assert mccws.load() is mccws.load() and mccws.load().criteria == expected.criteria
    assert mccws.cut(TEXT) == sklearn.Tokenizer()(TEXT) == expected.cut(TEXT)
    assert [token.text for token in spacy.Tokenizer(Vocab())(TEXT)] == expected.cut(TEXT)
    assert jieba.Tokenizer().lcut(TEXT) == expected.with_coarse_words().cut(TEXT)
    assert mccws.extract_keywords(TEXT) == mccws.extract_keywords(TEXT, segmenter=expected)
    evaluate = "evaluate", "--manifest", "sample", "--corpora", "coarse", "--json"
    path = write("text.txt", TEXT)
    for command in (
        ("segment", path),
        ("compare", TEXT),
        ("discover", path),
        ("keywords", path),
        ("inspect",),
        evaluate,
    ):
        assert run(*command) == (0, *run(*command, "--model", model)[1:])


def test_a_model_name_as_segmenter_is_a_type_error_that_names_load():
    for call in (
        lambda: mccws.extract_keywords(TEXT, segmenter="open"),
        lambda: mccws.discover([TEXT], segmenter="open"),
        lambda: mccws.WordTagger("open"),
        lambda: jieba.Tokenizer(segmenter="open"),
        lambda: sklearn.Tokenizer(segmenter="open")(TEXT),
    ):
        with pytest.raises(TypeError, match=r"segmenter must be a Segmenter, not str; mccws\.load"):
            call()


@pytest.mark.parametrize(
    ("path", "hint"),
    [("OPEN", "mean `open`"), ("opne", "mean `open`"), ("bundle", "mean `bundled`"), ("runs/open", "train --out")],
)
def test_only_a_misspelled_model_name_gets_a_suggestion(path, hint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mccws.MccwsError, match=f"not a model directory.*{hint}"):
        mccws.load(path)


def test_the_variable_is_read_once(set_default, monkeypatch):
    set_default("open")
    mccws.cut(TEXT)
    monkeypatch.setenv("MCCWS_MODEL", "bundled")
    assert mccws.load() is mccws.load("open")


def test_an_invalid_value_is_an_error_that_names_the_variable(set_default, run, write, tmp_path):
    for value in ("opne", write("damaged/model.json", "{").parent, "x" * 5000):
        set_default(value)
        for call in (mccws.load, mccws.load_tagger, lambda: jieba.Tokenizer().lcut(TEXT)):
            with pytest.raises(mccws.MccwsError, match=r"MCCWS_MODEL is .*, expected bundled, open or"):
                call()
        assert run("compare", TEXT)[2].startswith("mccws: MCCWS_MODEL is")
        assert run("compare", TEXT, "--model", "open")[0] == 0


@pytest.mark.parametrize(("saved_with", "loaded_with"), [("open", "bundled"), ("bundled", "open"), ("sample", "open")])
def test_a_pickle_keeps_its_model_under_another_default(saved_with, loaded_with, set_default, sample_model):
    set_default(sample_model if saved_with == "sample" else saved_with)
    criteria, spacy_bytes = mccws.load().criteria, spacy.Tokenizer(Vocab()).to_bytes()
    content = pickle.dumps([mccws.load(), sklearn.Tokenizer(), spacy.Tokenizer(Vocab()), jieba.Tokenizer()])
    set_default(loaded_with)
    segmenter, *adapters, jieba_tokenizer = pickle.loads(content)
    adapters.append(spacy.Tokenizer(Vocab()).from_bytes(spacy_bytes))
    segmenters = [segmenter, jieba_tokenizer.get_segmenter(), *(adapter.segmenter for adapter in adapters)]
    assert [restored.criteria for restored in segmenters] == [criteria] * 5


def test_old_pickles_mean_the_bundled_model(set_default, bundled):
    set_default("open")
    jieba_content, spacy_content = (
        gzip.decompress((OLD_PICKLES / name).read_bytes())
        for name in ("jieba_bundled.pickle.gz", "spacy_bundled.msgpack.gz")
    )
    sklearn_tokenizer, spacy_tokenizer = map(object.__new__, (sklearn.Tokenizer, spacy.Tokenizer))
    sklearn_tokenizer.__setstate__({"criterion": None, "segmenter": None, "search": False})
    spacy_tokenizer.__setstate__({"vocab": Vocab(), "criterion": None, "_folder": None, "_dictionary": None})
    segmenters = [
        pickle.loads(jieba_content).get_segmenter(),
        spacy.Tokenizer(Vocab()).from_bytes(spacy_content).segmenter,
        sklearn_tokenizer.segmenter,
        spacy_tokenizer.segmenter,
    ]
    assert [segmenter.criteria for segmenter in segmenters] == [bundled.criteria] * 4


def test_auxiliary_files_follow_a_models_ancestors_and_otherwise_the_default(set_default, sample_model, tmp_path):
    shutil.copytree(OPEN_MODEL, tmp_path / "copy")
    model = load_model(sample_model)
    for name in PACKAGED_MODELS:
        save_model(replace(model, provenance={"derives_from": [name]}), tmp_path / name)
    for default, expected in (
        ("", "bundled"),
        ("open", "open"),
        (tmp_path / "open", "open"),
        (sample_model, "bundled"),
    ):
        set_default(default)
        directories = tmp_path / "copy", tmp_path / "open", tmp_path / "bundled", sample_model
        assert [mccws.load(path).auxiliary_model_name for path in directories] == ["open", "open", "bundled", expected]


def test_keywords_and_frequencies_of_open_come_from_its_statistics():
    tokenizer, extractor = jieba.Tokenizer(segmenter=mccws.load("open")), analyse.TFIDF()
    extractor.tokenizer, (idf, median_idf) = tokenizer, statistics.load_idf("open")
    (keyword,) = mccws.extract_keywords("人工智能", segmenter=mccws.load("open"))
    assert keyword.weight == idf.get("人工智能", median_idf) != statistics.load_idf("bundled")[0]["人工智能"]
    assert extractor.idf_freq == idf and tokenizer.total == statistics.read_word_statistics("open").counts.sum()


def test_a_missing_auxiliary_file_is_an_error(monkeypatch, tmp_path):
    segmenter = mccws.load("open")
    monkeypatch.setitem(PACKAGED_MODELS, "open", tmp_path)
    for call in (lambda: mccws.discover([TEXT], segmenter=segmenter), lambda: statistics.read_word_statistics("open")):
        with pytest.raises(mccws.MccwsError, match="of the model `open` is not installed"):
            call()


def test_with_open_the_tagger_must_be_selected_explicitly(set_default, run, write):
    set_default("open")
    calls = (
        lambda: posseg.lcut(TEXT),
        lambda: analyse.extract_tags(TEXT, allowPOS=["n"]),
        lambda: analyse.textrank(TEXT),
    )
    for call in (mccws.load_tagger, *calls):
        with pytest.raises(mccws.MccwsError, match=r"research only.*load_tagger\(\"bundled\"\)"):
            call()
    path = write("text.txt", TEXT)
    assert "--model bundled" in run("tag", path)[2] and run("tag", path, "--model", "bundled")[0] == 0
    assert mccws.load_tagger("bundled").tag_words(["北京"]) == ["ns"]
    posseg.enable_bundled_tagger()
    assert all(call() for call in calls)


def test_with_open_no_file_of_the_bundled_model_is_needed(python, tmp_path):
    """Run a copy of the package that is laid out like mccws-lite built with `open` alone."""
    package = BUNDLED_MODEL.parent
    ignore_research_files = lambda directory, names: {*names} - {"open"} if Path(directory) == BUNDLED_MODEL else ()  # noqa: E731
    shutil.copytree(package, tmp_path / "mccws", ignore=ignore_research_files)
    program = """
import json, sys, mccws
from mccws.jieba import analyse, get_FREQ
messages = []
for call in (mccws.load_tagger, lambda: mccws.load("bundled")):
    try:
        call()
    except mccws.MccwsError as error:
        messages.append(str(error))
print(json.dumps([mccws.__file__, mccws.cut(sys.argv[1]), analyse.extract_tags(sys.argv[1]), get_FREQ("的"), messages]))
"""
    result = python("-c", program, TEXT, cwd=tmp_path)
    assert result.returncode == 0, result.stderr.decode()
    path, words, keywords, frequency, (tagger_message, model_message) = json.loads(result.stdout)
    segmenter = mccws.load("open")
    assert Path(path).is_relative_to(tmp_path) and words == segmenter.cut(TEXT) and frequency > 0
    assert keywords == [keyword.text for keyword in mccws.extract_keywords(TEXT, 20, segmenter=segmenter)]
    assert "This build of mccws-lite omits it" in tagger_message and "has only open" in model_message


def test_open_is_fine_tuned_and_evaluated_by_name(tmp_path):
    manifest = {"mine": {"train": [["青禾", "云盘", "很", "好"]] * 20, "test": [["青禾", "云盘"]]}}
    assert mccws.evaluate("open", manifest, criterion="gsd") == mccws.evaluate(
        mccws.load("open"), manifest, criterion="gsd"
    )
    mccws.train(manifest, tmp_path, base="open", overrides={"max_epochs": 1}, progress=False)
    assert mccws.load(tmp_path).auxiliary_model_name == "open"
    assert "CC BY-SA 4.0" in (tmp_path / "README.md").read_text("utf-8")
