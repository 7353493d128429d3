"""Runs once, before any trial: writes one-hot DNA, labelled by whether it has a motif, into the shared folder."""

import sys
from pathlib import Path

import numpy as np

random = np.random.default_rng(0)
for split, count in (("train", 400), ("validation", 200)):
    bases = random.integers(4, size=(count, 20))
    labels = random.integers(2, size=count)
    for row in np.flatnonzero(labels):
        start = random.integers(14)
        bases[row, start : start + 6] = [3, 0, 3, 0, 0, 3]  # TATAAT
    one_hot = np.eye(4, dtype=np.float32)[bases].transpose(0, 2, 1)
    np.savez(Path(sys.argv[1], f"{split}.npz"), inputs=one_hot, labels=labels.astype(np.float32))
