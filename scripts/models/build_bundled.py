"""Train the bundled model by distillation on raw text, and write it into the package. Run it again to resume.

Unless teachers are given, they are an ensemble of a wide BiLSTM, a deep one, and a student of the wide one.
"""

from collections.abc import Sequence
from pathlib import Path

from mccws.model.serialization import BUNDLED_MODEL, load_model, save_model
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import train_model

SHARED_CONFIG = {"character_width": 128, "most_bigrams": 300_000, "default_criterion": "ctb", "evaluations": 5}
WIDE_TEACHER_CONFIG = SHARED_CONFIG | {
    "units": 64,
    "lexicon_width": 32,
    "bigram_dropout": 0.45,
    "character_dropout": 0.02,
    "learning_rate": 0.01,
    "embedding_rate": 0.1,
    "passes": 1.5,
}
DEEP_TEACHER_CONFIG = WIDE_TEACHER_CONFIG | {
    "layers": 2,
    "bigram_width": 16,
    "dropout": 0.1,
    "learning_rate": 0.008,
    "embedding_rate": 0.08,
    "weight_decay": 0.03,
    "passes": 2,
}
FIRST_STUDENT_CONFIG = SHARED_CONFIG | {"units": 16, "passes": 2.5, "raw_text_ratio": 0.6}
STUDENT_CONFIG = FIRST_STUDENT_CONFIG | {
    "lexicon_width": 48,
    "most_bigrams": 450_000,
    "lexicon_dropout": 0.1,
    "raw_text_ratio": 1.5,
}


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs")
    parser.add_argument("raw_text", type=Path, help="a directory of unlabeled text")
    parser.add_argument("word_lists", type=Path, help="a directory of word lists")
    parser.add_argument("--teacher", type=Path, action="append", help="a model of the ten corpora; repeatable")
    arguments = parser.parse_args()

    def train_stage(name: str, config: dict[str, object], teachers: Sequence[Path] = ()) -> Path:
        config = config | {"word_lists": str(arguments.word_lists.absolute())}
        if teachers:
            config["teacher"] = [str(teacher.absolute()) for teacher in teachers]
            config["raw_text"] = str(arguments.raw_text.absolute())
        train_model(arguments.out / name, "--manifest", arguments.manifest, config=config)
        return arguments.out / name

    if not (teachers := arguments.teacher):
        teachers = [train_stage("deep-teacher", DEEP_TEACHER_CONFIG), train_stage("wide-teacher", WIDE_TEACHER_CONFIG)]
        teachers.append(train_stage("first-student", FIRST_STUDENT_CONFIG, teachers[1:]))
    model = load_model(train_stage("student", STUDENT_CONFIG, teachers))
    del model.provenance["config"]["transformer"]  # A BiLSTM does not use it, and it looks like a local path.
    save_model(model, BUNDLED_MODEL)
    print("Replaced the bundled model. Measure it again for results/, the READMEs and the model card.")


if __name__ == "__main__":
    main()
