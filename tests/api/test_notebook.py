"""The example notebook runs in a real kernel without ipywidgets, where an interrupted run resumes."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "train.ipynb"
HIDE_IPYWIDGETS = "import sys; sys.modules['ipywidgets'] = None"
INTERRUPT_AND_RESUME = """
import signal

class Interrupt(mccws.TrainingCallback):
    def on_evaluation(self, evaluation):
        signal.raise_signal(signal.SIGINT)

arguments = {"manifest": {"clinic": sentences}, "out": "runs/resumed", "config": {"passes": 3}}
try:
    mccws.train(**arguments, callbacks=[Interrupt()])
except KeyboardInterrupt:
    mccws.train(**arguments)
"""


def test_example_notebook(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    first_cell, last_cell = map(nbformat.v4.new_code_cell, (HIDE_IPYWIDGETS, INTERRUPT_AND_RESUME))
    notebook.cells = [first_cell, *notebook.cells, last_cell]
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    warnings = [output.text for output in outputs if output.get("name") == "stderr"]
    assert all("TqdmWarning" in text for text in warnings)  # `import datasets` warns that ipywidgets is missing.
    bar = next(output.data for output in outputs if output.output_type == "display_data")
    assert "100%" in bar["text/plain"] and "characters/s" in bar["text/html"]
    log = "".join(output.get("text", "") for output in outputs)
    assert "dev F1" in log and "resuming at" in log
