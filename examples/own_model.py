"""Rank a model of your own beside a scikit-learn regressor and a built-in."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

import tradewind as tw


@dataclass(frozen=True)
class Analogues:
    """What followed the past years that most resemble this one."""

    count: int = 6
    name: str = "analogues"

    def fit(self, history, task):
        table = history.table(["nino34", "wwv"])
        inits = table.months + 1  # each month is followed by one start
        return FittedAnalogues(self.count, task, inits, table.values, task.observed(history, inits))


@dataclass(frozen=True)
class FittedAnalogues:
    count: int
    task: tw.Task
    inits: np.ndarray
    states: np.ndarray
    outcomes: np.ndarray  # (init, target, lead)

    def predict(self, history):
        now = history.table(["nino34", "wwv"]).values[-1]
        distance = np.linalg.norm((self.states - now) / np.nanstd(self.states, axis=0), axis=1)
        same_month = tw.timeline.month_in_year(self.inits) == tw.timeline.month_in_year(history.end)
        usable = same_month & np.isfinite(self.outcomes).all(axis=(1, 2))
        nearest = np.argsort(np.where(usable, distance, np.inf))[: self.count]
        return self.task.forecast(history.end, self.outcomes[nearest].mean(axis=0))


if __name__ == "__main__":
    print(tw.check_model(Analogues()))
    data = tw.read("sample")
    past = tw.hindcast([Analogues(), Ridge(alpha=100), "oscillator"], data, start="2010-01", leads=[0, 3, 6])
    print(tw.verify(past, data).correlation.to_pandas().round(2))
    print(tw.compare(past, data, "analogues", "oscillator").sel(score=["rmse", "crps"]).to_pandas().round(3))
    print(past.attrs["notes"])
