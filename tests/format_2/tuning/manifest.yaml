corpora: {corrected: {format: partial, train: train.txt}}
