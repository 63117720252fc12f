"""A command: a public function whose keywords are its options, and whose result is written as the user asks."""

import inspect
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from regselect import files
from regselect.cli import outputs, predictions
from regselect.cli.options import GROUPS, OUTPUTS, Option, flags
from regselect.cli.outputs import STANDARD, Output
from regselect.display import export, text
from regselect.errors import RegselectError, require


def data_arguments(parser: ArgumentParser) -> None:
    """The file and the model, as most commands take them."""
    file_argument(parser)
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument("--response", metavar="COLUMN", default=SUPPRESS, help="explain this column by all the others")
    model.add_argument("--formula", metavar="TEXT", default=SUPPRESS, help="such as 'mpg ~ wt * hp + log(disp)'")


def file_argument(parser: ArgumentParser) -> None:
    """The file, under the name that the public functions give it."""
    parser.add_argument("data", metavar="FILE", help="a data file, a folder of them, or - for standard input")


@dataclass(frozen=True)
class Command:
    """Parsed arguments are passed to `function` by name. An option that is not given keeps the function's default."""

    name: str
    function: Callable[..., Any]  # returns a Result
    summary: str
    examples: tuple[str, ...]  # each follows "regselect NAME"
    options: Mapping[str, Option] = field(default_factory=dict)  # for the keywords that are its own
    arguments: Callable[[ArgumentParser], None] = data_arguments  # adds whatever is not such an option
    outputs: tuple[str, ...] = ("report", "predict")  # beside text, --json and --csv
    interval: str | None = None  # the bounds that --predict gives by default

    def configure(self, parser: ArgumentParser) -> None:
        """Add the arguments."""
        self.arguments(parser)
        keywords = inspect.signature(self.function).parameters
        for title, options in {self.name: self.options, **GROUPS}.items():
            group = parser.add_argument_group(title)
            for name, spec in options.items():
                if name in keywords and (options is self.options or name not in self.options):
                    group.add_argument(*flags(name), **{"default": SUPPRESS, **spec})
        group = parser.add_argument_group("output")
        for name in ("json", "csv", "output", *self.outputs):
            group.add_argument(f"--{name}", **OUTPUTS[name])
        if "predict" in self.outputs:
            predictions.add_arguments(group)
        parser.set_defaults(**dict.fromkeys(OUTPUTS))

    def run(self, args: Namespace) -> None:
        """Check the outputs, call the function, and write them."""
        given = vars(args)
        keywords = {name: given[name] for name in inspect.signature(self.function).parameters if name in given}
        if args.predict and self.interval:
            given.setdefault("interval", self.interval)
        predictions.check(args)
        wanted = _outputs(args)
        outputs.check(wanted, [name for name in (given.get("data"), args.predict) if name])
        with ExitStack() as stack:
            outputs.write(wanted, self.function(**_as_python(keywords, stack)))


def _as_python(keywords: dict[str, Any], stack: ExitStack) -> dict[str, Any]:
    """Turn the few options whose Python form differs into that form."""
    for name in "criterion", "cluster":
        if len(keywords.get(name, ())) == 1:
            keywords[name] = keywords[name][0]
    if pairs := keywords.get("requires"):
        keywords["requires"] = {term: [other for each, other in pairs if each == term] for term, _ in pairs}
    if address := keywords.get("executor"):
        client = require("distributed", extra="dask").Client
        try:
            keywords["executor"] = stack.enter_context(client(address, timeout=10))
        except (OSError, ValueError) as error:
            raise RegselectError(f"No Dask scheduler answers at {address!r}: {error}") from error
    return keywords


def _outputs(args: Namespace) -> list[Output]:
    """What the options ask for. The main output is last, as predictions can be long."""
    main = STANDARD if args.output is None else args.output
    beside, printed = [], []
    if args.report is not None:
        beside.append(Output(args.report, ".html", _report))
    if args.csv is not None:
        table = Output(main if args.csv == STANDARD else args.csv, ".csv", lambda result: export.to_csv(result.table()))
        (printed if args.csv == STANDARD else beside).append(table)
    if args.json:
        printed.append(Output(main, ".json", lambda result: _json(result, args)))
    elif args.predict is not None:
        printed.append(
            Output(main, ".csv", lambda result: export.csv_parts(predictions.batches(_predictor(result), args)))
        )
    if printed[1:]:
        raise RegselectError("Only one thing can be printed. Give the table a file, as in --csv ranking.csv.")
    if not printed and (extension := files.extension_of(Path(main))) in (".csv", ".json"):
        raise RegselectError(f"{main!r} would hold plain text. Add --{extension[1:]}, or give it another name.")
    encoding = None if main == STANDARD else "utf-8"
    return beside + (printed or [Output(main, ".txt", lambda result: text.render(result.outline(), encoding) + "\n")])


def _json(result: Any, args: Namespace) -> str:
    predicted = {} if args.predict is None else predictions.record(_predictor(result), args)
    return export.to_json(result.to_dict() | predicted)


def _predictor(result: Any) -> Any:
    return result if hasattr(result, "predict") else result.best


def _report(result: Any) -> bytes:
    from regselect.display import report  # which imports matplotlib

    return report.page(result).encode()
