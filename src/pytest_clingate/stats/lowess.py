"""Cleveland's lowess with the defaults of R's `lowess(x, y, iter = 0)`, as a linear map."""

from dataclasses import dataclass

import numpy as np

SPAN = 2 / 3
DELTA = 0.01  # of the range: fits are made about this far apart, and joined by straight lines
MOST_POINTS = 2000  # more distinct values than this are pooled with close neighbours


@dataclass(frozen=True, eq=False)
class Smoother:
    """Item i lies at `points[point[i]]`. The fit at each of `anchors` is a row of `kernel` times the points' sums."""

    point: np.ndarray
    points: np.ndarray
    anchors: np.ndarray
    kernel: np.ndarray

    def fit(self, weighted_y: np.ndarray) -> np.ndarray:
        """The smooth at each anchor."""
        return self.kernel @ np.bincount(self.point, weighted_y)

    def transposed(self, values: np.ndarray) -> np.ndarray:
        """For each item, the slope of sum(values * smooth) in its weighted y."""
        position = np.interp(self.points, self.anchors, np.arange(len(self.anchors)))
        left = position.astype(np.intp)
        sums, size = np.bincount(self.point, values), len(self.anchors) + 1
        onward = sums * (position - left)
        at_anchors = np.bincount(left, sums - onward, size) + np.bincount(left + 1, onward, size)
        return (at_anchors[:-1] @ self.kernel)[self.point]


def smoother(x: np.ndarray, weights: np.ndarray) -> Smoother:
    points, point, counts = np.unique(x, return_inverse=True, return_counts=True)
    ordered, width = np.repeat(points, counts), float(points[-1] - points[0])
    anchors = _anchors(points, DELTA * width)
    if len(points) > MOST_POINTS:
        # A pool is narrow both in rank and in value, so that skewed scores lose nothing.
        position = np.cumsum(counts) / len(x) + (points - points[0]) / width
        pool = np.append(0, np.cumsum(np.diff((position * MOST_POINTS / 2).astype(np.intp)) > 0))
        point = pool[point]
        points = np.bincount(point, weights * x) / np.bincount(point, weights)
    mass = np.bincount(point, weights)

    near = min(len(x), max(2, int(SPAN * len(x) + 1e-7)))
    first = np.searchsorted(ordered[: len(x) - near] + ordered[near:], 2 * anchors)
    reach = np.maximum(anchors - ordered[first], ordered[first + near - 1] - anchors)[:, None]
    distance = np.abs(points - anchors[:, None])
    nearest = distance.min(axis=1, keepdims=True)
    relative = np.minimum(distance / np.maximum(reach, 1e-300), 1)
    kernel = 1 - relative * relative * relative
    kernel = np.where(relative > 0.999, 0, kernel * kernel * kernel)
    kernel[distance <= np.maximum(0.001 * reach, nearest * ~kernel.any(axis=1, keepdims=True))] = 1
    kernel /= (kernel @ mass)[:, None]

    centre = kernel @ (mass * points)
    offsets = points - centre[:, None]
    variance = (kernel * offsets * offsets) @ mass
    sloped = np.sqrt(variance) > 0.001 * width
    tilt = np.divide(anchors - centre, variance, out=np.zeros(len(anchors)), where=sloped & (reach[:, 0] > 0))
    return Smoother(point, points, anchors, kernel * (1 + tilt[:, None] * offsets))


def _anchors(points: np.ndarray, delta: float) -> np.ndarray:
    """From the first point, step to the furthest one within `delta`, or else to the next."""
    chosen = [0]
    while chosen[-1] < len(points) - 1:
        chosen.append(max(chosen[-1] + 1, int(points.searchsorted(points[chosen[-1]] + delta, "right")) - 1))
    return points[chosen]
