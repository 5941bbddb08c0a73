"""Builds and sweeps."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, Unpack

from . import _native
from ._errors import UsageError

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The flags of `semspace build` and `semspace sweep`."""

    out: StrPath | None
    config: StrPath | Iterable[StrPath]
    set: Mapping[str, object]
    threads: int | None
    memory: str | int | None
    progress: bool
    accept_changes: bool


class Release(NamedTuple):
    """What a build left: `folder` has NAME.ssm for each model and scorer. `status` is as in `build --json`."""

    folder: Path
    status: str
    manifest: dict[str, Any]

    def __repr__(self) -> str:
        return f"<semspace.Release {self.status} {str(self.folder)!r}>"


def build(pipeline: StrPath, *, only: str | Iterable[str] = (), **options: Unpack[Options]) -> Release:
    """Builds a pipeline file and publishes its release, as `semspace build` does.

    Options: `out`, the folder; `config`, overlays; `set`, values by their dotted keys; `threads`; `memory`, in
    bytes or as in "4G"; `progress`, to write it to standard error; `accept_changes`, to publish past the built-in
    gates. After a KeyboardInterrupt, the same call goes on.
    """
    return build_on(None, pipeline, only, options)


def sweep(file: StrPath, **options: Unpack[Options]) -> dict[str, Any]:
    """Runs a sweep, with the options of `build`. Returns the ranking that `semspace sweep --json` prints."""
    return run_on(None, file, None, options)


def build_on(cluster: object, pipeline: StrPath, only: str | Iterable[str], options: Options) -> Release:
    report = run_on(cluster, pipeline, [only] if isinstance(only, str) else list(only), options)
    return Release(Path(report.pop("folder")).absolute(), report.pop("status"), report)


def run_on(cluster: object, file: StrPath, only: list[str] | None, options: Options) -> dict[str, Any]:
    """`only` is None for a sweep."""
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"unknown option `{min(unknown)}`; choose from {', '.join(Options.__annotations__)}")
    config, threads, memory = options.get("config") or (), options.get("threads"), options.get("memory")
    if not isinstance(settings := options.get("set") or {}, Mapping):
        raise TypeError('`set` takes a mapping, such as {"model.lsa.dim": 100}')
    if threads is not None and threads < 1:
        raise UsageError("`threads` must be 1 or more")
    native = {
        "file": file,
        "is_sweep": only is None,
        "out": options.get("out"),
        "config": [config] if isinstance(config, str | os.PathLike) else list(config),
        "set": [f"{key}={_toml(value)}" for key, value in settings.items()],
        "only": only or [],
        "threads": threads,
        "memory": None if memory is None else str(memory),
        "progress": bool(options.get("progress")),
        "accept_changes": bool(options.get("accept_changes")),
        "cluster": cluster,
    }
    report: dict[str, Any] = json.loads(_native.run(native))
    return report


def _toml(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int() | float():
            return str(value)
        case str() | os.PathLike():
            return json.dumps(os.fspath(value), ensure_ascii=False).replace("\x7f", "\\u007f")
        case Mapping():
            return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
        case list() | tuple():
            return f"[{', '.join(map(_toml, value))}]"
        case _ if hasattr(value, "tolist"):
            return _toml(value.tolist())
    raise TypeError(f"a pipeline cannot hold {value!r:.40}; give text, a number, a bool, a path, a list or a mapping")
