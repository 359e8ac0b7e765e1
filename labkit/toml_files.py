"""Read a TOML file that a person wrote, and say what is wrong with it."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from labkit.errors import BadInput

LARGEST_FILE = 2**20

Model = TypeVar("Model", bound=BaseModel)


def read_toml(file: Path, model: type[Model], kind: str, **defaults: Any) -> Model:
    """`kind` names the file in messages, as in "site file"."""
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
        wrong = [f"  {'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
        raise BadInput("\n".join([f"Fix these keys in the {kind} {file}:", *wrong])) from None
