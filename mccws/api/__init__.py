"""`mccws.train` and `mccws.evaluate`, which the commands call too.

`training` and `evaluation` hold the two functions, and `arguments` converts what they accept. `progress` and
`tensorboard` are training callbacks. `manifest_records` remembers the manifest of each run, and `interrupts` handles
Ctrl-C.
"""
