"""The model file: one safetensors file whose arrays are tied together by a JSON manifest.

Nothing is pickled. Reading builds plain values and the parts registered with `@stored`, and no others.
"""

import hashlib
import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from scipy import sparse

from viewmend import __version__
from viewmend.data.stored import PARTS, Part
from viewmend.errors import InputError
from viewmend.io.atomic import atomic_file

FORMAT_VERSION = 2
_STAMP = "viewmend"
_MANIFEST = "manifest"

Tensors = dict[str, torch.Tensor]


class _UnknownPartError(Exception):
    """The file is sound, but holds a part that this installation cannot build."""


def write_model_file(path: str | os.PathLike[str], content: Any) -> None:
    """Store a tree of plain values, arrays, tensors and registered objects."""
    tensors: Tensors = {}
    manifest = json.dumps(_encode(content, tensors), allow_nan=False, separators=(",", ":"))
    # As an array, since millions of column names would not fit into a safetensors header.
    tensors[_MANIFEST] = torch.frombuffer(bytearray(manifest.encode()), dtype=torch.uint8)
    stamp = {"format": FORMAT_VERSION, "written_by": __version__, "sha256": checksum(tensors)}
    with atomic_file(path, force=True) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors, {_STAMP: json.dumps(stamp)}))


def read_model_file(
    path: str | os.PathLike[str], device: torch.device, migrations: Sequence[Callable[[Any], Any]] = ()
) -> Any:
    """The stored tree, with its tensors and modules on `device`.

    The first of `migrations` turns a manifest of format 1 into one of format 2, and so on.
    """
    with Path(path).open("rb") as file:
        head = file.read(64)
    try:
        with safe_open(path, framework="pt") as file, reporting_damage(path):
            stamp = _check_stamp(path, file.metadata() or {})
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        if f'"{_STAMP}"'.encode() in head:
            raise InputError(
                f"{path} is a truncated or damaged model file. Copy or save it again."
            ) from error
        raise InputError(f"{path} is not a viewmend model file.") from error
    with reporting_damage(path):
        if checksum(tensors) != stamp["sha256"]:
            raise ValueError("its checksum does not match")
        manifest = json.loads(tensors[_MANIFEST].numpy().tobytes())
        for migrate in migrations[stamp["format"] - 1 :]:
            manifest = migrate(manifest)
        return _decode(manifest, tensors, device)


@contextmanager
def reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn what goes wrong in using a file's content into an `InputError` that names the file."""
    try:
        yield
    except InputError:
        raise
    except _UnknownPartError as error:
        raise InputError(f"{path} holds {error}") from None
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path} is damaged or was changed after it was saved: {cause}") from error


def checksum(tensors: Tensors) -> str:
    """SHA-256 of every array's name, type, shape and bytes."""
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _check_stamp(path: str | os.PathLike[str], metadata: dict[str, str]) -> dict[str, Any]:
    if _STAMP not in metadata:
        raise InputError(f"{path} is a safetensors file, but not a viewmend model file.")
    stamp = json.loads(metadata[_STAMP])
    if stamp["format"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {stamp['format']}, from a newer viewmend; this one ({__version__}) reads "
            f"formats up to {FORMAT_VERSION}. Upgrade viewmend."
        )
    return stamp


def _encode(value: Any, tensors: Tensors) -> Any:
    """JSON values and lists stand for themselves; all else becomes a one-key object {tag: content}."""

    def each(values: Any) -> list[Any]:
        return [_encode(item, tensors) for item in values]

    def keep(tensor: torch.Tensor) -> str:
        tensor = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        name = checksum({"": tensor})[:16]  # Named by its content, so that a shared part is stored once.
        tensors[name] = tensor
        return name

    value = value.item() if isinstance(value, np.generic) else value
    if part := next((part for part in PARTS.values() if type(value) is part.cls), None):
        if isinstance(value, torch.nn.Module):
            return {"network": each([part.kind, part.version, value.config, _module_state(value)])}
        fields = {name: _encode(getattr(value, field), tensors) for name, field in part.fields.items()}
        return {"part": [part.kind, part.version, fields]}
    match value:
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case torch.Tensor():
            return {"tensor": keep(value)}
        case np.ndarray() if value.dtype.kind in "biuf":
            return {"array": keep(torch.from_numpy(value.copy()))}
        case sparse.csr_array():
            return {"csr": each([value.data, value.indices, value.indptr, value.shape])}
        case list() | Set() | np.ndarray() | pd.Index() | pd.Series():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case range() | slice():
            return {type(value).__name__: each([value.start, value.stop, value.step])}
        case Mapping():
            return {"dict": [each(item) for item in value.items()]}
        case torch.device():
            return str(value)
    raise TypeError(f"A model file cannot hold a {type(value).__name__}. Register the class with @stored.")


def _decode(node: Any, tensors: Tensors, device: torch.device) -> Any:
    if isinstance(node, list):
        return [_decode(item, tensors, device) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag == "part":
        kind, version, fields = content
        part = _registered(kind, version, module=False)
        if unknown := fields.keys() - part.fields.keys():
            raise ValueError(f"its {kind!r} has the unknown field {min(unknown)!r}")
        return part.cls(**{part.fields[name]: _decode(fields[name], tensors, device) for name in fields})
    content = _decode(content, tensors, device)
    match tag:
        case "tensor":
            return tensors[content].to(device, copy=True)
        case "array":
            return tensors[content].numpy().copy()
        case "csr":
            matrix = sparse.csr_array(tuple(content[:3]), shape=content[3])
            matrix.check_format(full_check=True)
            return matrix
        case "network":
            kind, version, config, state = content
            return _build_module(_registered(kind, version, module=True).cls, config, state)
        case "range" | "slice":
            return (range if tag == "range" else slice)(*content)
        case "float" | "tuple" | "dict":
            return {"float": float, "tuple": tuple, "dict": dict}[tag](content)
    raise ValueError(f"it holds an entry of the unknown type {tag!r}")


def _registered(kind: str, version: int, module: bool) -> Part:
    if kind not in PARTS:
        raise _UnknownPartError(
            f"a part of the kind {kind!r}, which is unknown here. If it belongs to a method of your own, "
            "import that first; otherwise upgrade viewmend."
        )
    part = PARTS[kind]
    if version > part.version:
        raise _UnknownPartError(
            f"version {version} of the part {kind!r}, but only versions up to {part.version} are known here. "
            f"Upgrade {part.cls.__module__.partition('.')[0]}."
        )
    if issubclass(part.cls, torch.nn.Module) != module:
        raise ValueError(f"its {kind!r} is stored as the wrong type of entry")
    return part


def _module_state(module: torch.nn.Module) -> Tensors:
    return dict(module.named_parameters(remove_duplicate=False)) | dict(
        module.named_buffers(remove_duplicate=False)
    )


def _build_module(cls: type, config: dict[str, Any], state: Tensors) -> torch.nn.Module:
    # On the meta device, sizes that the file only claims cost no memory, and no random number is drawn.
    with torch.device("meta"):
        module = cls(**config)
    blanks = _module_state(module)
    if {name: t.shape for name, t in blanks.items()} != {name: t.shape for name, t in state.items()}:
        raise ValueError(f"the weights of its {cls.__name__} do not have the sizes that it declares")
    for name, tensor in state.items():
        owner, _, attribute = name.rpartition(".")
        learned = isinstance(blanks[name], torch.nn.Parameter)
        setattr(
            module.get_submodule(owner), attribute, torch.nn.Parameter(tensor, False) if learned else tensor
        )
    return module.eval()
