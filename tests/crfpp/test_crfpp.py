import gzip
import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mccws.crfpp.data import Sentence, TokenColumns
from mccws.crfpp.text_model import read_model
from mccws.linear.templates import HASH, hash_strings, parse_templates

TEMPLATE = "# A comment\nB\nU0:%x[0,0]\nU1:%x[-1,0]/%x[1,1]!\n\nB1:%x[0,1]\n"
DATA = "a x P\nb y Q\nc x R\n\nb x Q\na y P\n\nc y P\n\na x P\nb y Q\n\u3000 y R\na x R\n"
NUMBER = r"\d\.\d{6}"


@pytest.fixture
def files(write, tmp_path):
    return write("template", TEMPLATE), write("train", DATA), tmp_path / "model"


def expand_template(template, rows, index):
    def substitute_macro(match):
        row = index + int(match[1])
        return f"_B{row}" if row < 0 else f"_B+{row - len(rows) + 1}" if row >= len(rows) else rows[row][int(match[2])]

    return re.sub(r"%x\[(-?\d),(\d)\]", substitute_macro, template)


@given(
    st.lists(st.lists(st.lists(st.text("a/中𠮷%", min_size=1, max_size=3), min_size=2, max_size=2), min_size=1, max_size=4), min_size=1, max_size=3),
    st.lists(st.sampled_from(["/", "x", "%x[0,0]", "%x[-8,1]", "%x[8,0]", "%x[-1,0]", "%x[2,1]"]), max_size=4),
)  # fmt: skip
def test_a_key_is_the_hash_of_the_substituted_line(sentences, parts):
    (template,) = parse_templates([(1, "U" + "".join(parts))], "", 2)
    expected = [expand_template(template.line, rows, index) for rows in sentences for index in range(len(rows))]
    token_columns = TokenColumns([Sentence(1, rows) for rows in sentences], 2)
    assert token_columns.format_features(template, np.arange(len(expected))) == expected
    assert token_columns.compute_keys([template])[:, 0].tolist() == hash_strings(expected)[HASH].tolist()


def compute_loss_and_gradient(model):
    """Reference implementation that enumerates every path, with the features as strings."""
    weight = {
        (feature, column): value
        for features, table in zip(model.features, model.weights, strict=True)
        for feature, row in zip(features, table[1:], strict=True)
        for column, value in enumerate(row)
    }
    loss, gradient = 0, Counter()
    for rows in ([line.split(" ") for line in text.strip("\n").split("\n")] for text in DATA.split("\n\n")):
        active_features = {
            path: [
                (expand_template(line, rows, index), tag + 3 * path[index - 1] * (line[0] == "B"))
                for index, tag in enumerate(path)
                for line, _, _ in model.templates
                if index or line[0] == "U"
            ]
            for path in product(range(3), repeat=len(rows))
        }
        scores = {path: sum(map(weight.get, features)) for path, features in active_features.items()}
        log_partition, gold = np.logaddexp.reduce([*scores.values()]), tuple("PQR".index(row[2]) for row in rows)
        loss += log_partition - scores[gold]
        for path, features in active_features.items():
            for feature in features:
                gradient[feature] += np.exp(scores[path] - log_partition) - (path == gold)
    return loss, np.array([gradient[key] for key in weight]), np.array([*weight.values()])


@pytest.mark.parametrize("algorithm", ["CRF-L2", "CRF-L1"])
def test_learning_reaches_the_optimum(run, files, algorithm):
    status, log, _ = run("crf", "learn", "-c", 5, "-e", 1e-12, "-p2", "-a", algorithm, *files)
    loss, gradient, weights = compute_loss_and_gradient(read_model(files[2], "utf-8"))
    if algorithm == "CRF-L2":
        penalty, subgradient = weights @ weights / 10, gradient + weights / 5
    else:
        penalty, subgradient = (
            abs(weights).sum() / 5,
            np.where(weights, gradient + np.sign(weights) / 5, (abs(gradient) - 0.2).clip(0)),
        )
        assert 0 < np.count_nonzero(weights) < len(weights) / 3
    assert status == 0 and abs(subgradient).max() < 1e-3
    assert float(re.findall(r"obj=(\S+)", log)[-1]) == pytest.approx(loss + penalty, abs=1e-4)


def test_mira_fits_the_training_data_and_both_model_files_open(run, files, tmp_path):
    assert run("crf", "learn", "-a", "MIRA", "-t", *files)[0] == 0
    assert run("crf", "test", "-m", f"{files[2]}.txt", "-o", tmp_path / "out", files[1])[:2] == (0, "")
    output = run("crf", "test", "-m", files[2], files[1])[1]
    assert (
        output
        == (tmp_path / "out").read_text("utf-8")
        == re.sub(r"(\w)\n", r"\1\t\1\n", DATA).replace(" ", "\t") + "\n"
    )


def test_files_as_saved_give_the_same_model(run, files, write, tmp_path):
    run("crf", "learn", "-m", 3, "-f", 2, *files)
    saved = (
        write(name, "\ufeff" + text.replace("\n\n", "\n \n\n").replace("\n", " \r\n").rstrip())
        for name, text in (("模 板", TEMPLATE), ("d", DATA.replace(" ", " \t")))
    )
    assert "iter=3 " in run("crf", "learn", "-m", 3, "-f", 2, *saved, tmp_path / "other")[1]
    assert files[2].read_bytes() == (tmp_path / "other").read_bytes() and b"U0:c" in files[2].read_bytes()
    assert "\u3000" not in files[2].read_text("utf-8"), "it occurs once"


@pytest.mark.parametrize(
    ("template", "data", "message"),
    [
        (TEMPLATE, "a x P\nb Q\nc x R\n", "train:2: this row has 2 columns, and the others 3"),
        ("U0:%x[0,0]\nU1:%x[0,2]\n", DATA, "template:2: there is no column 2"),
        ("\nU1:%x[9,0]\n", DATA, "template:2: a macro's row"),
        ("U1:%x[0, 0]\n", DATA, "template:1: a macro is written"),
        ("X\n", DATA, "template: the file holds no template"),
        ("#\n", DATA, "template: the file holds no template"),
        (TEMPLATE, "\n", "train: the file contains no tokens"),
    ],
)
def test_bad_input_is_named_before_training(run, write, tmp_path, template, data, message):
    status, log, errors = run("crf", "learn", write("template", template), write("train", data), tmp_path / "model")
    assert status == 1 and message in errors and not log and not (tmp_path / "model").exists()


def test_a_corrupt_model_is_rejected_with_its_line(run, files, write):
    run("crf", "learn", *files)
    lines = files[2].read_text("utf-8").split("\n")
    for content, message in [
        (b"d\0\0\0\0\0\0\0", "binary CRF.. model.*crf_learn -t"),
        ("\n".join(lines[:-3]), f":{len(lines) - 3}: the model is corrupt: it has"),
        ("\n".join(lines[:12]), ":12: the model is corrupt: it ends before its features"),
        ("\n".join([*lines[:-2], "nan"]), f":{len(lines) - 1}: .*expected a weight"),
        ("\n".join([*lines[:15], "99999 U0:a", *lines[16:]]), ":16: .*expected the id"),
        ("\n".join([*lines[:5], *lines[6:]]), ":14: .*with 2 labels"),
        ("\n".join([*lines[:6], "P", *lines[7:]]), ":7: .*label is repeated"),
        ("\n".join([*lines[:9], *lines[10:]]), "no template generates this feature"),
        ("\n".join([*lines[:15], "0 B1:x", *lines[16:]]), "no feature has the id 9"),
        (DATA, ":1: this is not a CRF"),
    ]:
        assert re.search(message, run("crf", "test", "-m", write("bad", content), files[1])[2])


def test_a_short_row_is_rejected_and_a_model_may_be_gzipped(run, files, write, tmp_path):
    run("crf", "learn", *files[:2], tmp_path / "model.gz")
    for text, message in (
        ("a x P\na P\n", "a:2: this row has 2 columns, and others have 3"),
        ("a x\n\na\n", "a:3: this row has 1"),
    ):
        assert message in run("crf", "test", "-m", tmp_path / "model.gz", write("a", text))[2]


def test_plain_sentences_get_a_hint_and_inputs_are_never_overwritten(run, files, write):
    run("crf", "learn", write("one", "U:%x[0,0]\n"), *files[1:])
    for text, hinted in (
        ("我们明天去图书馆。\n今天下雨了。\n", True),
        ("我们 明天 去 图书馆\n", True),
        ("我们\n明天\n去\n", False),
    ):
        status, output, errors = run("crf", "test", "-m", files[2], write("a", text))
        assert status == 0 and output and ("mccws convert" in errors) == hinted
    assert "also an input" in run("crf", "learn", *files[:2], files[1])[2] and files[1].read_text("utf-8") == DATA


@pytest.mark.parametrize(
    ("options", "name"), [((), "test.out"), (("-v2",), "test.v2.out"), (("-v1", "-n", 3), "test.v1.n3.out")]
)
def test_output_is_that_of_crfpp(run, shared, write, options, name):
    model = write("model.txt", gzip.decompress((shared / "crfpp/model.txt.gz").read_bytes()))
    actual, expected = (
        run("crf", "test", *options, "-m", model, shared / "crfpp/test.tsv")[1],
        (shared / "crfpp" / name).read_text("utf-8"),
    )
    assert re.sub(NUMBER, "", actual) == re.sub(NUMBER, "", expected)
    np.testing.assert_allclose(*(np.array(re.findall(NUMBER, text), float) for text in (actual, expected)), atol=2e-5)


def test_learning_gives_the_model_of_crfpp(run, shared, tmp_path):
    directory, model = shared / "crfpp", tmp_path / "model"
    log = run(
        "crf",
        "learn",
        "-f",
        3,
        "-c",
        4.0,
        "-e",
        "0.0000001",
        "-t",
        directory / "template",
        directory / "train.tsv",
        model,
    )[1]
    objectives = re.findall(r"obj=(\S+)", log)
    assert objectives[0] == "15684.53440" and float(objectives[-1]) == pytest.approx(484.18045, abs=1e-3)
    expected = gzip.decompress((directory / "model.txt.gz").read_bytes())
    assert model.read_bytes().rsplit(b"\n\n", 1)[0] == expected.rsplit(b"\n\n", 1)[0], "all but the weights"
    assert run("crf", "test", "-m", model, directory / "test.tsv")[1] == (directory / "test.out").read_text("utf-8")
