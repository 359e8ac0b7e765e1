"""Read a TOML file that a person wrote, and say what is wrong with it."""

import difflib
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from labkit.errors import BadInput

LARGEST_FILE = 2**20
QUOTED = r"'([^']+)'"

Model = TypeVar("Model", bound=BaseModel)


def read_toml(file: Path, model: type[Model], kind: str, **defaults: Any) -> Model:
    """Read a TOML file into a model. `kind` names the file in messages, as in "site file"."""
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise BadInput(f"{file} is over 1 MiB, too large for a {kind}. Check the path.")
        keys = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        return model.model_validate(defaults | keys)
    except OSError as error:
        raise BadInput(
            f"Cannot read the {kind} {file}: {error.strerror}. Check the path."
        ) from None
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{file} is not valid TOML: {error}. Fix that line.") from None
    except RecursionError:
        raise BadInput(f"{file} is nested too deeply for a {kind}. Check the path.") from None
    except ValidationError as error:
        wrong = [_in_words(each, model) for each in error.errors()]
        raise BadInput("\n".join([f"Fix these keys in the {kind} {file}:", *wrong])) from None


def nearest(word: str, right: Iterable[str]) -> str:
    """A sentence that offers the closest right spelling, or nothing if none is close."""
    close = difflib.get_close_matches(word.lower(), list(right), n=1, cutoff=0.5)
    return f" Did you mean {close[0]}?" if close else ""


def _in_words(error: Any, model: type[BaseModel]) -> str:
    *tables, key = [str(part) for part in error["loc"]] or [""]
    said = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        table: Any = model
        for name in tables:
            if name in table.model_fields:  # and not a place in a list, or a key of a dict
                kind = table.model_fields[name].annotation
                table = next(
                    (each for each in get_args(kind) if hasattr(each, "model_fields")), kind
                )
        above = f" Move it above the line [{tables[0]}]." if tables else ""
        advice = above if key in model.model_fields else nearest(key, table.model_fields)
        said = f"There is no such key.{advice or ' Choose from: ' + ', '.join(table.model_fields)}"
    elif error["type"] == "literal_error":
        said += f".{nearest(str(error['input']), re.findall(QUOTED, said))}"
    elif error["type"] == "string_type":
        said = 'Write it as text, in quotes: "like this"'
    elif error["type"] == "tuple_type":
        said = 'Write a list, in square brackets: ["like this"]'
    return f"  {'.'.join([*tables, key])}{': ' if key else ''}{said}"
