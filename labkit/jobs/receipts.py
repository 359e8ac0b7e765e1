"""What labkit remembers of each job that it submits, so that another process can pick it up."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from labkit.errors import BadInput, LabkitError
from labkit.files.folders import labkit_home
from labkit.files.whole_writes import write_whole
from labkit.model.records import job_number
from labkit.model.site import Site

MOST_RECENT = 500  # more than a user has in the queue, and few enough to read in a moment


class Receipt(BaseModel, defer_build=True):
    """All that is needed to pick a submitted job up again. It is stored as JSON."""

    version: Literal[1] = 1
    id: str
    name: str
    script: str
    command: str
    there: str  # the folder in which the job runs
    here: Path  # the folder from which it was submitted
    log_patterns: list[str]
    results: list[str]
    earlier_results: list[str] = []  # a fingerprint of each, from just before the submission
    submitted: str = ""  # when, by the scheduler's clock
    inputs: list[str] = []
    local_time: float | None = None  # when it was submitted, by this computer's clock


def _folder(site: Site) -> Path:
    which = hashlib.sha256(ascii((site.name, site.host)).encode()).hexdigest()[:12]
    return labkit_home() / "jobs" / which


def keep_receipt(site: Site, receipt: Receipt) -> None:
    """Save a receipt in labkit's own folder. A failure to save it is not an error."""
    with suppress(LabkitError):  # the job exists now, so the caller must get its id
        write_whole(_folder(site) / f"{job_number(receipt.id)}.json", receipt.model_dump_json())


def recent_receipts(site: Site) -> Iterator[Receipt]:
    """The receipts of the user's latest jobs on a site, less any that cannot be read."""
    files = sorted(_folder(site).glob("*.json"), key=lambda file: file.stat().st_mtime_ns)
    for file in files[-MOST_RECENT:]:
        with suppress(OSError, ValidationError):
            yield Receipt.model_validate_json(file.read_bytes())


def find_receipt(site: Site, job_id: str | None) -> Receipt:
    """Load a job's receipt. With no id, load that of the latest job."""
    files = list(_folder(site).glob(f"{job_number(job_id) if job_id else '*'}.json"))
    if not files:
        which, other = (
            (f"job {job_id}", f" For any job: labkit explain {job_id}") if job_id else ("a job", "")
        )
        raise BadInput(
            f"labkit has not submitted {which} to {site.name} from this account, or could not "
            f"save its receipt in {labkit_home()}. For a job on another site, add --site.{other}"
        )
    file = max(files, key=lambda file: file.stat().st_mtime_ns)
    try:
        return Receipt.model_validate_json(file.read_bytes())
    except ValidationError:
        raise BadInput(f"{file} is damaged, or from a newer labkit. Use labkit explain.") from None
