"""Training data: corpus encoding, corpus sampling and batching, augmentation, dropout and pretrained embeddings."""
