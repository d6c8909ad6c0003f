"""Scripts that measure time and memory: results/speed.md and training.md. Run them on an idle machine."""
