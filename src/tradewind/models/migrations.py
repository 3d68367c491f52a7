"""Brings the parts of a saved model from an earlier format up to the present one."""

from typing import Any

import numpy as np

from tradewind.prepare.kalman import KalmanFilter

# The series that format 1 gave to the prior as heat content, best first.
_HEAT_CONTENTS_1 = (
    "wwv", "t300", "heat_eq", "heat_content", "Hm", "ssh_eq", "heat_content_160e",
    "wwv_w", "t300_w", "heat_w", "Hw", "ssh_w", "h_west",
)  # fmt: skip


def upgraded(version: int, kind: str, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The kind and the fields of one part that was stored in format ``version``, as they are today."""
    if version < 2 and kind == "frame":
        fields["kalman"] = KalmanFilter.independent(fields["baseline"].autocorrelation)
    if version < 2 and kind == "prior":
        names = fields["frame"].names
        heat = next((names.index(name) for name in _HEAT_CONTENTS_1 if name in names), None)
        fields |= {"heat": heat or 0, "heat_sign": int(heat is not None)}
    if version < 3 and "frame" in fields:
        fields["preprocessor"] = fields.pop("frame")
    if version < 3 and kind == "blend":
        weights = fields["weights"]
        fields["shares"] = np.full(weights.shape[1:], 1 / weights.shape[-1])
        fields["inflation"], fields["mean_spread"] = fields.pop("stretch"), fields.pop("usual")
    if kind == "map-blend":
        shares = (fields["shares"] / fields["shares"].sum(axis=0)).T
        ones = np.ones((1, len(shares)))
        fields |= {"preprocessor": fields["parts"][0].preprocessor, "shares": shares, "weights": shares[None]}
        return "blend", fields | {"inflation": ones, "mean_spread": 0 * ones}
    return kind, fields
