import json
import shutil

import numpy as np
import pytest

from mccws.corpora.manifest import PUBLIC_MANIFEST, SAMPLE_MANIFEST
from mccws.corpora.paper_protocol import preprocess_sentences
from mccws.experiments.baselines import segment_by_maximum_matching
from mccws.experiments.bootstrap import compute_gain_interval

SHORT_RUN_CONFIG = json.dumps({"passes": 2, "evaluations": 2, "jieba_dictionary": False})


def test_a_benchmark_resumes_and_its_report_escapes_corpus_text(run, write, tmp_path):
    entries = {}
    for name, standard in (("细", "fine"), ("coarse", "coarse")):
        write(
            f"{name}.txt",
            (SAMPLE_MANIFEST.parent / f"{standard}.test.txt").read_text("utf-8") + "<script>看|x</script>\n" * 9,
        )
        entries[name] = {
            "format": "words",
            "train": str(SAMPLE_MANIFEST.parent / f"{standard}.train.txt"),
            "test": f"{name}.txt",
        }
    out = tmp_path / "out"
    command = ("benchmark", "--manifest", write("m.yaml", json.dumps({"corpora": entries})), "--out", out, "--seeds", 2)
    command += ("--config", write("c.yaml", SHORT_RUN_CONFIG))
    assert run(*command)[0] == 0
    report_json, page = (out / "report.json").read_bytes(), (out / "report.html").read_text("utf-8")
    for name, result in json.loads(report_json)["corpora"].items():
        assert [len(scores) for scores in result["f1"].values()] == [2, 2, 2]
        assert result["gain_interval"][0] <= result["gain"] <= result["gain_interval"][1]
        assert result["crossing_rate"].keys() == result["f1"].keys() and max(result["crossing_rate"]["joint"]) < 100
        assert max(result["under_marker"], key=result["under_marker"].get) == name
        assert np.mean(result["f1"]["joint"]) > np.mean(result["f1"]["mixed"])
    assert "&lt;script&gt;看" in page and "<script" not in page and ">细</text>" in page and "src=" not in page
    assert "\\<script\\>看\\|x" in (out / "report.md").read_text("utf-8")

    shutil.rmtree(out / "runs/seed1/joint")
    assert run(*command)[2].count("is finished") == 7 and (out / "report.json").read_bytes() == report_json
    assert run(*command, "--errors", 0)[0] == 0
    assert not any("看" in path.read_text("utf-8") for path in out.glob("report.*"))
    assert "--overwrite" in run(*command, "--preset", "paper")[2]


def test_the_public_manifest_trains_on_user_supplied_sighan_2008_files(run, write, tmp_path):
    manifest = write("m.yaml", PUBLIC_MANIFEST.read_text("utf-8").replace("~/.local/share/mccws/corpora", "."))
    options = ("--manifest", manifest, "--corpora", "sighan2008")
    assert "ckip_test.txt: no such file" in run("train", *options, "--out", tmp_path / "model")[2]
    for name in ("ckip", "cityu", "ctb", "ncc", "sxu"):
        write(f"sighan2008/{name}_train.txt", "我们 去 图书馆 。\n" * 20)
        write(f"sighan2008/{name}_test.txt", "我们 去 。 第12 天\n")
    options += ("--protocol", "paper")
    assert (
        run(
            "train",
            *options,
            "--preset",
            "paper",
            "--config",
            write("c.yaml", SHORT_RUN_CONFIG),
            "--out",
            tmp_path / "model",
        )[0]
        == 0
    )
    assert len(json.loads(run("evaluate", *options, "--model", tmp_path / "model", "--json")[1])) == 5


def test_the_paper_protocol_collapses_runs_and_splits_at_punctuation():
    words = ["１９９８年", "，", "GDP", "3.5%", "。"]
    assert list(preprocess_sentences([(7, words)])) == [(7, ["0年", "，"]), (7, ["X", "0%", "。"])]


def test_maximum_matching_takes_the_longest_word():
    assert segment_by_maximum_matching(["研究生命起源", ""], {"研究", "研究生", "生命", "起源说"}) == [
        ["研究生", "命", "起", "源"],
        [],
    ]


def test_the_bootstrap_is_paired():
    correct_counts = np.random.default_rng(0).integers(0, 10, 200)
    baseline = np.stack([correct_counts, np.full(200, 10), np.full(200, 10)], axis=1)[None]
    assert compute_gain_interval(baseline, baseline) == (0, 0)
    assert compute_gain_interval(baseline, baseline + np.array([1, 0, 0])) == pytest.approx((10, 10))


def test_inspect_reports_transitions_and_marker_similarity(run, sample_model, tmp_path):
    matrices = json.loads(run("inspect", "--model", sample_model, "--json", "--plot", tmp_path / "markers.svg")[1])
    assert matrices["transitions"]["B"]["S"] is None and isinstance(matrices["transitions"]["B"]["E"], float)
    similarity = matrices["similarity"]["fine"]
    assert similarity["fine"] == pytest.approx(1) and similarity["medium"] > similarity["coarse"]
    assert ">coarse</text>" in (tmp_path / "markers.svg").read_text("utf-8")
    assert "cityu" in run("inspect")[1]


def test_inspect_reports_corpus_statistics(run, write):
    write("a.txt", "北京大学 好\n\n北京 大学\n北京 大学\n[b] 一二三四五 六七八九十\n不是 不 是 不是 不 是\n")
    write("b.txt", "好 人\n[b]一二三四五六七八九十\n")
    manifest = write("m.yaml", "corpora: {a: {format: words, train: a.txt, test: b.txt}}")
    audit = json.loads(run("inspect", "--manifest", manifest, "--json")[1])["a"]
    assert (audit["sentences"], audit["words"], audit["oov_rate"]) == (5, 15, pytest.approx(200 / 3))
    assert audit["shared"][0]["test_place"].endswith("b.txt:2") and audit["shared"][0]["train_place"].endswith(
        "a.txt:5"
    )
    variants = [
        [(variant["words"], variant["count"], variant["place"][-7:]) for variant in string]
        for string in audit["inconsistent"]
    ]
    assert variants[1] == [(["北京", "大学"], 2, "a.txt:3"), (["北京大学"], 1, "a.txt:1")] and variants[0][1][1] == 2
    assert "北京|大学" in run("inspect", "--manifest", manifest)[1]
