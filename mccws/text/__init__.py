"""Text primitives: normalization, boundary constraints, BMES tags, chunking, partial labels and accessor variety.

The rules that write boundary constraints are in `mccws.constraints`, and the encoder's inputs in `mccws.features`.
"""
