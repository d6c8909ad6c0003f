"""The joint-training benchmark, the ablations and the reproduction of the paper: results/experiments.md."""
