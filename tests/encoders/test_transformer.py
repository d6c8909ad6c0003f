import os
import pickle
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from observers import StopAtEvaluation

import mccws
from mccws import MccwsError
from mccws.encoders.transformer import NumpyDropout
from mccws.features.vocabulary import get_first_character_id
from mccws.model.serialization import load_model, save_model
from mccws.training.config import Config
from mccws.training.config.presets import PRESETS
from mccws.training.loop import train

TINY = PRESETS["bert"] | {
    "passes": 2,
    "threads": 1,
    "batch_characters": 200,
    "evaluations": 2,
    "transformer_rate": 0.003,
    "jieba_dictionary": False,
}


@pytest.fixture(scope="module")
def bert_model(tiny_transformer, sample_corpora, tmp_path_factory):
    directory = tmp_path_factory.mktemp("bert")
    source = shutil.copytree(tiny_transformer, directory / "source")
    assert (
        train(
            sample_corpora,
            Config(**TINY, transformer=source.as_posix(), wordhood="key-value"),
            directory / "model",
            device="cpu",
        ).evaluation["mean_dev_f1"]
        > 75
    )
    shutil.rmtree(source)
    return directory / "model"


def test_dropout_zeroes_its_fraction_keeps_the_mean_and_follows_the_seed():
    dropout, ones = NumpyDropout(0.1), torch.ones(300, 400)
    torch.manual_seed(0)
    first, second = dropout(ones), dropout(ones)
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.005) and first.mean() == pytest.approx(1, abs=0.005)
    torch.manual_seed(0)
    assert dropout(ones).equal(first) and not second.equal(first)
    assert dropout.eval()(ones).equal(ones)


def test_a_transformer_opens_alone_and_reads_text_of_any_length(bert_model):
    segmenter, model, sentence = mccws.load(bert_model), load_model(bert_model), "我们明天去图书馆"
    words = segmenter.cut(sentence * 200)
    assert "".join(words) == sentence * 200 and words.count("我们") > 180
    texts = ["", "[CLS]好 \ud83d", sentence, sentence * 2]
    assert pickle.loads(pickle.dumps(segmenter)).cut_many(texts) == [*map(segmenter.cut, texts)]
    assert "天去" in segmenter.with_dictionary(["天去"]).cut(sentence)
    rows = model.weights["tokens"][
        get_first_character_id(3) + model.vocabulary.characters.searchsorted([ord("天"), ord("去")])
    ]
    assert not np.array_equal(*rows), "characters that the encoder lacks are learned"
    assert str(bert_model.parent) not in (bert_model / "model.json").read_text("utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="fork")
def test_a_transformer_works_after_fork(bert_model, python):
    script = f"""if True:
        import multiprocessing, threading, time, mccws, torch
        from transformers import BertModel  # A slow import, which each child would repeat.
        texts = [{"我们明天去图书馆"!a}] * 2000
        def load_and_cut(): return mccws.load({str(bert_model)!r}).cut_many(texts)
        (torch.ones(2000, 2000) + 1).sum()  # This starts torch's threads.
        with multiprocessing.get_context("fork").Pool(1) as pool:
            expected = pool.apply_async(load_and_cut).get(90)
        segmenter = mccws.load({str(bert_model)!r})
        def cut_with_inherited(_): return segmenter.cut_many(texts)
        assert cut_with_inherited(0) == expected
        threading.Thread(target=segmenter.cut, args=[texts[0] * 30_000]).start()
        time.sleep(0.1)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(cut_with_inherited, range(2)).get(60) == [expected] * 2
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(segmenter.cut_many, [texts]).get(60) == expected
        """
    result = python("-c", script)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="fork")
def test_a_forked_worker_may_be_the_first_to_import(python):
    script = """if True:
        import multiprocessing
        def check_fork():
            from mccws.system.forks import is_forked
            return is_forked()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(check_fork), check_fork())
        """
    assert python("-c", script).stdout.split() == [b"True", b"False"]


def test_the_threads_option_holds_for_a_transformer(bert_model, python, write):
    script = """if True:
        import atexit, sys, mccws.cli
        atexit.register(lambda: print(sys.modules["torch"].get_num_threads()))
        mccws.cli.main()
        """
    options = ("segment", "--model", bert_model, "--threads", 1, write("in.txt", "a"))
    assert python("-c", script, *options, env=os.environ | {"OMP_NUM_THREADS": "2"}).stdout.split() == [b"a", b"1"]


def test_cuda_oom_gets_a_message_when_segmenting(bert_model, monkeypatch):
    def raise_oom(*arguments):
        raise torch.OutOfMemoryError

    segmenter = mccws.load(bert_model)
    monkeypatch.setattr("mccws.encoders.inference.compute_encoder_emissions", raise_oom)
    with pytest.raises(MccwsError, match="CUDA_VISIBLE_DEVICES"):
        segmenter.cut("我们去")


def test_a_transformer_tags_resumes_and_is_fine_tuned(tiny_transformer, pos_corpora, tmp_path):
    config = Config(**TINY, transformer=str(tiny_transformer), transformer_layers=1)
    train(pos_corpora, config, tmp_path / "reference", device="cpu")
    with pytest.raises(KeyboardInterrupt):
        train(pos_corpora, config, tmp_path / "resumed", device="cpu", callback=StopAtEvaluation())
    first = train(pos_corpora, config, tmp_path / "resumed", device="cpu")
    assert (tmp_path / "resumed/model.json").read_bytes() == (tmp_path / "reference/model.json").read_bytes()
    assert (
        train(
            pos_corpora, config, tmp_path / "tuned", device="cpu", base=load_model(tmp_path / "reference")
        ).evaluation["loss"]
        < first.evaluation["loss"]
    )
    assert "".join(span.text for span in mccws.load_tagger(tmp_path / "tuned").tag("我们去")) == "我们去"


def test_a_truncated_transformer_with_layer_types_saves_and_opens(tiny_transformer, sample_corpora, tmp_path):
    source = shutil.copytree(tiny_transformer, tmp_path / "encoder")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
    token_ids = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    transformers.ModernBertModel(transformers.ModernBertConfig(vocab_size=20, **sizes, **token_ids)).save_pretrained(
        source
    )
    for layer_count in (1, 2):
        config = Config(**TINY | {"passes": 0.1}, transformer=str(source), transformer_layers=layer_count)
        output_directory = tmp_path / str(layer_count)
        train(sample_corpora[:1], config, output_directory, device="cpu")
        assert len(load_model(output_directory).architecture.transformer["layer_types"]) == layer_count
        assert "".join(mccws.load(output_directory).cut("我们去")) == "我们去"


def test_a_transformer_that_cannot_be_used_gets_a_message(bert_model, sample_corpora, tmp_path, monkeypatch):
    model = load_model(bert_model)
    save_model(replace(model, weights=model.weights | {"marks": model.weights["marks"][:-1]}), tmp_path / "invalid")
    with pytest.raises(MccwsError, match="the model is damaged"):
        mccws.load(tmp_path / "invalid")
    with pytest.raises(MccwsError, match="cannot be loaded"):
        train(sample_corpora, Config(**TINY, transformer=str(tmp_path / "invalid")), tmp_path / "out")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MccwsError, match=r"pip install 'transformers"):
        mccws.load(bert_model)
