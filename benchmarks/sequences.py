"""How alike two sequences must be to count as near copies."""

import numpy as np

import cvaudit

PAIRS, IDENTITIES = 2000, (0.95, 0.9, 0.8, 0.7)
ALPHABETS = {"DNA": b"ACGT", "Protein": b"ACDEFGHIKLMNPQRSTVWY"}


def paired(alphabet, length, identity):
    random, kinds = np.random.default_rng(1), len(alphabet)
    first = random.integers(kinds, size=(PAIRS, length))
    is_changed = random.random(first.shape).argsort(axis=1) < round(length * (1 - identity))
    second = (first + is_changed * random.integers(1, kinds, first.shape)) % kinds
    letters = np.frombuffer(alphabet, dtype="uint8")[np.r_[first, second]]
    own, copies = np.split(cvaudit.similar_rows([row.tobytes().decode() for row in letters]), 2)
    others = PAIRS - len(set(own))
    return f"{(own == copies).mean():.0%}" + f", and {others} false" * bool(others)


if __name__ == "__main__":
    print(f"| Sequence | {' | '.join(f'{identity:.0%} alike' for identity in IDENTITIES)} |\n{'|---' * 5}|")
    for kind, length in (("DNA", 40), ("DNA", 200), ("DNA", 3000), ("Protein", 20), ("Protein", 300)):
        cells = (paired(ALPHABETS[kind], length, identity) for identity in IDENTITIES)
        print(f"| {kind}, {length:,} letters | {' | '.join(cells)} |")
