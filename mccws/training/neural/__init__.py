"""Gradient training of the neural encoders: the step, the optimizers, devices, and distributed training."""
