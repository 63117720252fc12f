"""Run benchmarks by name, and print their tables."""

import argparse
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

import regselect as rs

TOPICS = (
    "search",
    "reach",
    "records",
    "glm",
    "growth",
    "cluster",
    "tall",
    "panel",
    "reading",
    "predicting",
    "stepwise",
    "uncertainty",
    "inference",
    "theory",
    "interfaces",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("topics", nargs="*", default=["search"], help=f"of {', '.join(TOPICS)}; search by default")
parser.add_argument("--data", type=Path, help="a folder with the real data sets; without it they are left out")
arguments = parser.parse_args()

if __name__ == "__main__":
    rs.select("mpg ~ .", rs.datasets.mtcars())  # compile or load the kernels before anything is timed
    with threadpool_limits(1):
        for topic in arguments.topics:
            import_module(f"benchmarks.{topic}").main(arguments.data)
