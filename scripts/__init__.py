"""Development scripts. Run one from the root of the checkout, in the environment that `scripts/install` creates:

    python -m scripts.speed.benchmark_calls MANIFEST

MANIFEST lists the ten corpora. A script that measures something replaces its own sections of the pages in `results/`.
"""
