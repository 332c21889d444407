"""95% confidence intervals."""

from collections.abc import Callable
from typing import Any

import numpy as np

from icarus.runtime.module import Array


def t_factor(count: Any) -> Any:
    """The standard errors in half of a 95% interval, for the mean of so many values."""
    from scipy.special import stdtrit

    return stdtrit(count - 1, 0.975)


def interval(values: Array) -> tuple[float, float, float]:
    """The mean, and its 95% confidence interval by Student's t. One value has none."""
    count, mean = len(values), float(np.mean(values)) if len(values) else np.nan
    margin = float(t_factor(count) * np.std(values, ddof=1) / np.sqrt(count)) if count > 1 else np.nan
    return mean, mean - margin, mean + margin


def interval_of(statistic: Callable[..., Any], *samples: Array) -> tuple[float, float, float]:
    """The same by the bootstrap, for any function of samples whose rows are paired."""
    value, count = float(statistic(*samples)), len(samples[0])
    resampled = np.random.default_rng(0).choice(count, (2_000, count))
    low, high = np.quantile([statistic(*(each[rows] for each in samples)) for rows in resampled], [0.025, 0.975])
    return value, float(min(low, value)), float(max(high, value))
