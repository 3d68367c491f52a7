"""The ridge regression at the heart of the oscillator and the reservoir."""

import numpy as np

from tradewind.errors import InputError
from tradewind.timeline import Floats


def solve_ridge(gram: Floats, moments: Floats, penalties: Floats) -> tuple[Floats, float]:
    """The weights, and their effective number. One triangular inverse gives both, at a third of the cost."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    lower, failed = dpotrf(gram + np.diag(penalties), lower=True)
    if failed:
        raise InputError("The ridge penalty is too small for these data. Raise it.")
    root = dtrtri(lower, lower=True)[0]
    return root.T @ (root @ moments), len(penalties) - float(penalties @ (root**2).sum(axis=0))
