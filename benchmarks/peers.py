"""Time R's lmSubsets, leaps and BranchGLM, where they are installed."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

PENALTIES = {"aic": "AIC", "schwarz": "BIC"}

# A quick call is repeated, and its best time counts. Loading R and the data does not.
SCRIPT = """
suppressMessages(library({package}))
data <- matrix(readBin("{path}", "double", {cells}), ncol = {columns}, byrow = TRUE)
y <- data[, 1]
x <- data[, -1]
colnames(x) <- paste0("x", seq_len(ncol(x)))
{setup}
cat("ready\\n")
flush(stdout())
times <- c()
while (sum(times) < 1 && length(times) < 200) {{
    start <- Sys.time()
    fit <- {call}
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
cat(sprintf("%.17g", c(min(times), {rss})))
"""


class Run(NamedTuple):
    seconds: float
    rss: np.ndarray | None  # by size from 1 up, or of the best model; None if the run was stopped


@functools.cache
def installed(package: str) -> bool:
    command = ["Rscript", "-e", f"library({package})"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0


def lmsubsets(x: np.ndarray, y: np.ndarray, task: str, limit: float) -> Run | None:
    """The best model of every size for the task "all", and otherwise the best by a criterion, at its defaults."""
    if task == "all":
        return _run("lmSubsets", "lmSubsets(x, y)", "na.omit(fit$submodel$RSS)", x, y, limit)
    return _run("lmSubsets", f'lmSelect(x, y, penalty = "{PENALTIES[task]}")', "deviance(fit)", x, y, limit)


def leaps(x: np.ndarray, y: np.ndarray, max_size: int, limit: float) -> Run | None:
    """The best model of every size up to a limit: leaps has no search by a criterion."""
    call = f"suppressWarnings(summary(regsubsets(x, y, nvmax = {max_size}, really.big = TRUE)))"
    return _run("leaps", call, "fit$rss", x, y, limit)


def branchglm(x: np.ndarray, y: np.ndarray, family: str, task: str, limit: float) -> Run | None:
    """The best logistic or Poisson model by a criterion, whose score takes the place of the RSS.

    The columns are standardised first, which is its best case.
    """
    link = "logit" if family == "binomial" else "log"
    setup = f'full <- BranchGLM(y ~ ., data.frame(y, scale(x)), family = "{family}", link = "{link}", fit = FALSE)'
    options = f'type = "switch branch and bound", metric = "{PENALTIES[task]}", showprogress = FALSE'
    call = f"VariableSelection(full, {options})"
    return _run("BranchGLM", call, "fit$bestmetrics[1]", x, y, limit, setup)


def _run(package: str, call: str, rss: str, x: np.ndarray, y: np.ndarray, limit: float, setup: str = "") -> Run | None:
    if not installed(package):
        return None
    with tempfile.TemporaryDirectory() as folder:
        path, script, table = Path(folder, "data"), Path(folder, "run.R"), np.column_stack([y, x])
        table.tofile(path)
        fields = {"path": path.as_posix(), "cells": table.size, "columns": table.shape[1], "setup": setup}
        script.write_text(SCRIPT.format(package=package, call=call, rss=rss, **fields))
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        with subprocess.Popen(["Rscript", script], stdout=subprocess.PIPE, text=True, env=environment) as process:
            process.stdout.readline()
            try:
                output = process.communicate(timeout=limit)[0]
            except subprocess.TimeoutExpired:
                process.kill()
                return Run(limit, None)
    if process.returncode:
        raise RuntimeError(f"{package} failed")
    seconds, *sums = map(float, output.splitlines()[-1].split())
    return Run(seconds, np.array(sums))
