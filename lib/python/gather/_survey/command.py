"""The command line."""

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from gather import _core
from gather._survey.convert import convert
from gather._survey.inputs import Wishes
from gather._survey.model import Problem
from gather._survey.readers import read_model
from gather._survey.survey import survey
from gather._survey.table import as_text, printable

SUCCESS, BAD_INPUT, DIFFERS, INTERRUPTED = 0, 1, 3, 130


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    if not name or not re.fullmatch(r"([0-9]+([x,][0-9]+)*)?", sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is not like input_ids=2x128 or batch_size=2")
    return name, tuple(map(int, re.findall("[0-9]+", sizes)))


def _file(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not name or not path:
        raise argparse.ArgumentTypeError(f"{text!r} is not like input_ids=ids.npy")
    return name, path


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    add = common.add_argument
    add("model", type=Path, metavar="MODEL", help="an .onnx file, a saved torch.export program, or MLIR")
    add(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="NAME=SIZES",
        help="an input's shape, as input_ids=2x128, or a named dimension's size, as batch_size=2",
    )
    add("--input", type=_file, action="append", default=[], metavar="NAME=FILE.npy", help="an input's values")
    add("--seed", type=_seed, default=0, metavar="N", help="for the inputs that are made")
    add("-o", "--output", type=Path, metavar="FILE", help="in place of standard output")

    parser = argparse.ArgumentParser("python -m gather", description="Tools for the gathers of a model.")
    parser.add_argument("--version", action="version", version=f"gather {_core.version}")
    commands = parser.add_subparsers(dest="command", required=True)
    about = "Spell, infer, fold, check and time each gather of a model."
    command = commands.add_parser("survey", parents=[common], help=about, description=about)
    command.add_argument("--json", action="store_true", help="write the report as JSON")
    about = "Write each gather of a model as a function of our ops."
    command = commands.add_parser("convert", parents=[common], help=about, description=about)
    command.add_argument(
        "--fold", action="store_true", help="write the functions as --gather-fold leaves them"
    )
    return parser


def _say(message: str) -> None:
    print(f"gather: {printable(message)}", file=sys.stderr)


def _write(text: str, path: Path | None) -> None:
    if path is None:
        print(text, end="", flush=True)
    elif path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
        path.write_text(text, encoding="utf-8")
    else:
        try:
            with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
                whole = Path(folder, path.name)
                whole.write_text(text, encoding="utf-8")
                whole.replace(path.resolve())
        except OSError as error:
            raise Problem(f"cannot write {path}: {error.strerror}") from error


def _run(options: argparse.Namespace) -> int:
    if options.output and options.output.resolve() == options.model.resolve():
        raise Problem(f"the output would replace the model {options.model}")
    model = read_model(options.model)
    wishes = Wishes(dict(options.shape), dict(options.input), options.seed)
    if options.command == "convert":
        text, omissions = convert(model, wishes, options.fold)
        _write(text, options.output)
        for omission in omissions:
            _say(omission)
        return SUCCESS
    report = survey(model, wishes)
    _write(json.dumps(report, indent=2) + "\n" if options.json else as_text(report), options.output)
    if report["failure"]:
        _say(f"{report['failure']} (--shape and --input choose the inputs)")
    return DIFFERS if report["totals"]["differ"] else BAD_INPUT if report["failure"] else SUCCESS


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return _run(options)
    except Problem as problem:
        _say(str(problem))
    except ModuleNotFoundError as error:
        _say(f"{options.model} needs {error.name}, which is not installed")
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _say(f"{error.filename or 'the output'}: {error.strerror}")
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT
