"""The compiled LSTM layer and the row operations, against torch's own."""

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from mccws.encoders.cpu_lstm import run_cpu_lstm
from mccws.encoders.packing import pack_features
from mccws.encoders.row_operations import sum_rows
from mccws.features.batches import Features


def make_features(lengths):
    rng, lengths = np.random.default_rng(0), np.array(lengths)
    tokens = rng.integers(1, 9, (len(lengths), lengths.max() + 2), np.int32)
    bigrams = np.zeros((len(lengths), lengths.max() + 3), np.int32)
    return Features(
        np.arange(len(lengths)), lengths, tokens, bigrams, np.zeros((0, 2), np.int32), np.zeros((0, 3), np.int32)
    )


def test_packing_is_torchs_layout_and_locates_each_character():
    features = make_features([2, 5, 1, 5])
    packed = pack_features(features, keep_padding=False)
    tokens = packed.token_ids[packed.token_rows]
    padded, lengths = pad_packed_sequence(
        PackedSequence(torch.tensor(tokens), torch.tensor(packed.batch_sizes)), batch_first=True
    )
    assert packed.criteria.tolist() == [1, 3, 0, 2] and lengths.tolist() == [7, 7, 4, 3]
    for row, sequence, length in zip(padded.tolist(), packed.criteria, lengths, strict=True):
        assert row[:length] == features.tokens[sequence, :length].tolist()
    expected = [
        token for row, length in zip(features.tokens, features.lengths, strict=True) for token in row[1 : length + 1]
    ]
    assert tokens[packed.character_positions].tolist() == expected


@pytest.mark.parametrize("hidden_size", [5, 32])
@pytest.mark.parametrize("projects_tokens", [False, True])
@pytest.mark.parametrize(
    ("lengths", "zeroed_ranks"), [([1], []), ([3, 9, 1, 9, 4, 2], []), ([3, 9, 1, 7, 4, 2], [0, 3]), ([2, 2], [0, 1])]
)
def test_states_and_gradients_equal_torchs(hidden_size, projects_tokens, lengths, zeroed_ranks):
    torch.manual_seed(0)
    packed, layer = (
        pack_features(make_features(lengths), keep_padding=False),
        torch.nn.LSTM(7, hidden_size, bidirectional=True),
    )
    shapes = (len(packed.token_ids), 4), (len(lengths), 4), (len(packed.ranks), 3)
    tokens, criteria, extra_inputs = leaves = [torch.randn(shape, requires_grad=True) for shape in shapes]
    inputs = torch.cat([tokens[packed.token_rows] + criteria[packed.ranks], extra_inputs], 1)
    expected = layer(PackedSequence(inputs, torch.tensor(packed.batch_sizes)))[0].data
    actual = (
        run_cpu_lstm(layer, packed, extra_inputs, (tokens, criteria))
        if projects_tokens
        else run_cpu_lstm(layer, packed, inputs)
    )
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=0)
    upstream = torch.randn_like(expected) * torch.tensor(~np.isin(packed.ranks, zeroed_ranks))[:, None]
    gradients = [
        torch.autograd.grad(states, [*leaves, *layer.parameters()], upstream, retain_graph=True)
        for states in (actual, expected)
    ]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=0)


def test_summed_rows_and_their_gradient():
    table = torch.tensor([[1.0, 2.0], [10.0, 20.0], [7.0, 7.0]], requires_grad=True)
    sums = sum_rows(table, np.array([0, 1, 1]), np.array([2, 2, 0]), 3)
    assert sums.tolist() == [[10, 20], [0, 0], [11, 22]]
    assert torch.autograd.grad(sums, table, torch.tensor([[1.0, 1.0], [5.0, 5.0], [2.0, 3.0]]))[0].tolist() == [
        [2, 3],
        [3, 4],
        [0, 0],
    ]
