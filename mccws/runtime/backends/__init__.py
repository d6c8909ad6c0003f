"""Compiled encoders, which compute emissions without torch: the quantized BiLSTM and the template model."""
