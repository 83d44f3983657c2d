"""The methods under comparison, from text such as `airmvc:preset=paper` or `my_module.MyMethod`."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

from viewmend.errors import InputError

BUILT_IN = {
    "viewmend": ("ViewMend", "viewmend.ViewMend"),
    "airmvc": ("AIRMVC", "viewmend.AIRMVC"),
    "dealmvc": ("DealMVC", "viewmend.DealMVC"),
    "kmeans": ("k-means", "viewmend.bench.baselines.JoinedKMeans"),
    "spectral": ("spectral", "viewmend.bench.baselines.JoinedSpectral"),
    "views": ("k-means", "viewmend.bench.baselines.JoinedKMeans"),
}


@dataclass(frozen=True)
class Method:
    """A class and its settings.

    Attributes:
        name: the key in `BUILT_IN`, or the class's import path.
        label: what the results call it.
        factory: makes an object whose `fit(list of matrices)` sets `labels_`.
        params: passed to the factory.
    """

    name: str
    label: str
    factory: Callable[..., Any]
    params: Mapping[str, Any] = field(default_factory=dict)

    def accepts(self, param: str) -> bool:
        """Whether the factory takes this keyword."""
        taken = inspect.signature(self.factory).parameters
        return param in taken or any(each.kind is each.VAR_KEYWORD for each in taken.values())

    def variant(self, suffix: str, params: Mapping[str, Any]) -> Method:
        """The same method with other settings, and with `suffix` after its label."""
        if unknown := [param for param in params if not self.accepts(param)]:
            raise InputError(f"{self.label} has no parameter {unknown[0]!r}.")
        return replace(self, label=f"{self.label} {suffix}".strip(), params={**self.params, **params})

    def build(self, **offered: Any) -> Any:
        """An unfitted instance. Of `offered`, it gets what it accepts and `params` does not set."""
        return self.factory(**{k: v for k, v in offered.items() if self.accepts(k)} | dict(self.params))

    def for_views(self, names: Sequence[str]) -> list[Method]:
        """The methods that this stands for on a set: one for each view if it is `views`, else itself."""
        if self.name != "views":
            return [self]
        return [self.variant(f"on {name} alone", {"view": index}) for index, name in enumerate(names)]


def parse_method(given: str | type) -> Method:
    """Resolve a class, or `NAME[:PARAM=VALUE]...`. The label names the preset and every parameter given."""
    if isinstance(given, str):
        name, *settings = given.split(":")
        name = name.lower() if name.lower() in BUILT_IN else name
        label, path = BUILT_IN.get(name, (name, name))
        factory = _import(path)
    else:
        name, label, factory, settings = given.__qualname__, given.__name__, given, []
    params = {param: parse_value(value) for param, _, value in (text.partition("=") for text in settings)}
    if preset := inspect.signature(factory).parameters.get("preset"):
        label += f" ({params.get('preset', preset.default)})"
    suffix = " ".join(f"{param}={value}" for param, value in sorted(params.items()) if param != "preset")
    return Method(name, label, factory).variant(suffix, params)


def parse_value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false", "none") else text)
    except ValueError, SyntaxError:
        return text


def _import(path: str) -> Callable[..., Any]:
    advice = f"Give one of {', '.join(BUILT_IN)}, or a class as module.Class."
    if "." not in path:
        raise InputError(f"Unknown method {path!r}. {advice}")
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import the method {path!r}: {error}.\n{advice}") from error
    if not callable(found):
        raise InputError(f"{path!r} is not a class. {advice}")
    return found
