"""L-BFGS on all rows at once, the alternative to gradient descent for a small network.

`settings` is the estimator, which is only read.
"""

import math
from typing import Any

import numpy as np
from scipy import optimize

from skedu._core.progress import Progress
from skedu._core.threads import blocks
from skedu.neural_network._examples import Examples
from skedu.neural_network._objective import Objective
from skedu.neural_network._stopping import Monitor, Record, report_divergence

#: The gradient is added up over blocks of this many rows, which bounds the layers' memory.
LBFGS_BLOCK_ROWS = 2048
#: The values of SciPy's `status` other than success.
_OUT_OF_ITERATIONS, _NO_PROGRESS = 1, 2


def run_lbfgs(
    settings: Any,
    objective: Objective,
    examples: Examples,
    monitor: Monitor,
    progress: Progress,
    record: Record,
) -> bool:
    """Minimise ``(sum(weight * loss) + penalty) / sum(weight)``; return whether that converged."""
    samples, target, rows, weight, _ = examples
    total = weight.sum()
    batches = [
        (samples.batch(rows[part]), target[rows[part]], weight[part] / total)
        for part in blocks(len(rows), LBFGS_BLOCK_ROWS)
    ]
    n_weights, l2 = objective.n_weights, settings.alpha / total

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        objective.parameters[:] = parameters
        weights, gradient = parameters[:n_weights], np.zeros_like(parameters)
        loss, gradient[:n_weights] = 0.5 * l2 * (weights @ weights), l2 * weights
        for batch in batches:
            batch_loss, batch_gradient = objective.loss_and_gradient(*batch)
            loss += batch_loss
            gradient += batch_gradient
        return loss, gradient

    def end_iteration(intermediate_result: optimize.OptimizeResult) -> None:
        objective.parameters[:] = intermediate_result.x
        record(monitor.observe(intermediate_result.fun, objective.parameters))
        if progress.stopped or (settings.early_stopping and monitor.stalled):
            raise StopIteration

    result = optimize.minimize(
        loss_and_gradient,
        objective.parameters.copy(),
        method="L-BFGS-B",
        jac=True,
        callback=end_iteration,
        options={"maxiter": settings.max_iter, "maxfun": settings.max_fun, "gtol": settings.tol},
    )
    objective.parameters[:] = result.x
    failed_at_once = result.status == _NO_PROGRESS and not progress.n_iter
    if not math.isfinite(result.fun) or (failed_at_once and not settings.standardize):
        report_divergence(settings, "L-BFGS could not lower the loss")
    if not progress.n_iter:  # the starting point was a minimum already
        record(monitor.observe(result.fun, objective.parameters))
    return result.status != _OUT_OF_ITERATIONS
