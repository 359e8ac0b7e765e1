"""Site files that reach the practice cluster, as an instructor's would reach their own."""

from pathlib import Path

import tomli_w

from labkit.model.site import load_site


def like_practice(base, file="uni.toml", **keys):
    """Write it in the current folder, and return its name."""
    usual = load_site(base).model_dump(exclude_defaults=True, exclude={"name"})
    Path(file).write_text(tomli_w.dumps(usual | keys), encoding="utf-8")
    return file
