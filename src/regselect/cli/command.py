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
from regselect.display import export, tables, text
from regselect.errors import RegselectError, require
from regselect.results import saving
from regselect.results.model import estimates_of
from regselect.results.scored import model_of

MODEL_OUTPUTS = ("report", "predict", "save", "table")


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
    outputs: tuple[str, ...] = ("report", "predict")  # beside text, --json, --csv and --output
    tabular: bool = True  # whether it has a main table, for --csv
    default_interval: Callable[[Any], str | None] = lambda result: None  # for --predict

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
        for name in ("json", *(["csv"] if self.tabular else []), "output", *self.outputs):
            group.add_argument(f"--{name}", **OUTPUTS[name])
        if "predict" in self.outputs:
            predictions.add_arguments(group)
        parser.set_defaults(**dict.fromkeys(OUTPUTS))

    def run(self, args: Namespace) -> None:
        """Check the outputs, call the function, and write them."""
        given = vars(args)
        keywords = {name: given[name] for name in inspect.signature(self.function).parameters if name in given}
        predictions.check(args)
        wanted = _outputs(args)
        outputs.check(wanted, [name for name in map(given.get, ("data", "path", "predict")) if name])
        with ExitStack() as stack:
            result = self.function(**_as_python(keywords, stack))
            if args.predict and "interval" not in given and (interval := self.default_interval(result)):
                args.interval = interval
            if args.inference:
                from regselect.results.selection import with_inference  # it loads Numba, which `predict` does without

                result = with_inference(result, predictions.level(args))
            outputs.write(wanted, result)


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
    if args.save is not None:
        beside.append(Output(args.save, ".json", lambda result: saving.dumps(estimates_of(model_of(result)))))
    for path, output_to in (args.csv, _csv), (args.table, _table):
        if path == STANDARD:
            printed.append(output_to(main))
        elif path is not None:
            beside.append(output_to(path))
    if args.json:
        printed.append(Output(main, ".json", lambda result: _json(result, args)))
    elif args.predict is not None:
        printed.append(Output(main, ".csv", lambda result: predictions.csv(result, args)))
    if printed[1:]:
        raise RegselectError(outputs.ONE_PRINTED)
    if args.inference and printed and not (args.json or args.report):
        raise RegselectError("--inference adds to the text, to --json and to --report, and this asks for none of them.")
    return beside + (printed or [_text(main)])


def _text(path: str) -> Output:
    if (extension := files.extension_of(Path(path))) in (".csv", ".json"):
        raise RegselectError(f"{path!r} would hold plain text. Add --{extension[1:]}, or give it another name.")
    encoding = None if path == STANDARD else "utf-8"
    return Output(path, ".txt", lambda result: text.render(result.outline(), encoding) + "\n")


def _csv(path: str) -> Output:
    return Output(path, ".csv", lambda result: export.to_csv(result.table()))


def _table(path: str) -> Output:
    extension = None if path == STANDARD else tables.format_of(path)
    return Output(path, extension or ".txt", lambda result: tables.content(result, extension))


def _json(result: Any, args: Namespace) -> str:
    predicted = {} if args.predict is None else predictions.record(result, args)
    return export.to_json(result.to_dict() | predicted)


def _report(result: Any) -> bytes:
    from regselect.display import report  # which imports matplotlib

    return report.page(result).encode()
