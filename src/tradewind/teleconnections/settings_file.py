"""Reads a settings file, Tradewind's own or NN4CAST's."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tradewind.errors import InputError
from tradewind.prepare.series import parse_years, season_months
from tradewind.teleconnections.settings import TeleconnectionSettings, validated

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 2**20, 20, 20_000
_UNUSED_KEYS = {
    r"outputs_path": "results go to --out",
    r"years(_finally.*)?|(overlapping|rename|lat_regrid)_[xy]|1output|replace_nans_.*": "the data decide",
    r"mapbar|(sub)?titulo.*|periodo|unidades": "the page has its own labels and colours",
    r"reference_period": "anomalies come from each fold's training years",
    r"(filter|filter_type|cut_off)_[xy]": "a filter on the inputs would look ahead",
}


class _InertLoader(yaml.SafeLoader):
    """Python tags become plain data. Nothing is imported or called."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        counts = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        if twice := [key for key, count in counts.items() if count > 1]:
            raise InputError(f"line {node.start_mark.line + 1}: {min(twice)} is given twice")
        return super().construct_mapping(node, deep)


def _as_data(loader: _InertLoader, tag: str, node: Any) -> Any:
    if tag == "tuple":
        return loader.construct_sequence(node, deep=True)
    return tag.rpartition(".")[2] if tag.startswith("name:") else None


_InertLoader.add_multi_constructor("tag:yaml.org,2002:python/", _as_data)


def _check_size(content: bytes) -> None:
    """Refuse a huge document before it is built. An alias counts as all that it stands for."""
    count, opened, anchors = 0, list[list[Any]](), dict[str | None, tuple[int, int]]()
    for event in yaml.parse(content, _InertLoader):
        height = 0
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InputError(f"the alias *{event.anchor} is not defined above it, or holds itself")
            size, height = anchors[event.anchor]
            count += size
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = (size := 1 + len(event.value) // 100), 0
            count += size
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            opened.append([event.anchor, count, 0])
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, inner = opened.pop()
            anchors[anchor] = count - before, (height := inner + 1)
        if opened:
            opened[-1][2] = max(opened[-1][2], height)
        if len(opened) + height > MAX_DEPTH or count > MAX_VALUES:
            raise InputError(
                f"with its aliases, it nests past {MAX_DEPTH} levels or has over {MAX_VALUES:,} values"
            )


def load(source: str | Path | Mapping[str, Any]) -> tuple[TeleconnectionSettings, list[str]]:
    """Read and check a YAML file or a dict. Return the settings, and notes on how they were read."""
    if isinstance(source, Mapping):
        given, label = dict(source), "The settings"
    else:
        label = str(source)
        try:
            if Path(source).stat().st_size > MAX_BYTES:
                raise InputError("it is larger than 1 MB")
            _check_size(content := Path(source).read_bytes())
            given = yaml.load(content, _InertLoader)
        except (OSError, ValueError, AttributeError, LookupError, yaml.YAMLError) as error:
            raise InputError(f"{label} could not be read as YAML: {' '.join(str(error).split())}.") from error
    if not isinstance(given, dict):
        raise InputError(f"{label} holds no settings. See docs/teleconnections.md.")
    if "months_x" not in given:
        return validated(given, label), []
    try:
        translated, notes = _from_nn4cast(given)
    except KeyError as error:
        raise InputError(f"{label} is an NN4CAST file without {error}. Add that key.") from error
    except (TypeError, IndexError) as error:
        raise InputError(f"{label} is an NN4CAST file with a value of the wrong form ({error}).") from error
    return validated(translated, label), notes


def _from_nn4cast(given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Translate NN4CAST's keys. Each is taken out as it is used, so that any left over can be named."""
    take, folder = given.pop, given.pop("path", None) or ""

    def field(side: str) -> dict[str, Any]:
        method, skipped = take(f"mean_seasonal_method_{side}", True), take(f"months_skip_{side}", None)
        window = {"detrend": "moving", "window": take(f"detrend_{side}_window", 50)}
        return {
            "data": folder + (take(f"path_{side}", None) or ""),
            "variable": take(f"name_{side}", None),
            "season": season_months(take(f"months_{side}")),
            "box": [*take(f"lat_lims_{side}"), *take(f"lon_lims_{side}")],
            "grid": take(f"regrid_degree_{side}", 0) or None,
            "combine": "mean" if method else "sum",
            "divide_by": take(f"scale_{side}", 1),
            "units": re.sub(r"[][${}^ \\]", "", str(take(f"units_{side}", "")).replace("circ", "°")) or None,
            **(window if take(f"detrend_{side}", False) else {"detrend": "none"}),
            "skip": [month for month in np.atleast_1d(skipped).tolist() if str(month) != "None"],
        }

    x, y = field("x") | {"name": take("region_predictor", None)}, field("y")
    # NN4CAST counts a season by the year in which it begins, and Tradewind by the year in which it ends.
    x_crosses, y_crosses = (side["season"][0] > side["season"][-1] for side in (x, y))
    natural = x_crosses + (x["season"][-1] > y["season"][-1])
    shift = take("jump_year", 0) + y_crosses
    if shift < natural and not x_crosses:
        raise InputError("With this jump_year, the predictor ends after the predictand. Raise it by one.")
    x["years_earlier"], shift = max(shift - natural, 0), max(shift, natural)
    periods = {"train": "train_years", "validation": "validation_years", "test": "testing_years"}
    scheme = {name: [year + shift for year in take(key)] for name, key in periods.items()}
    first, last = parse_years(take("time_lims"))

    layers, activations = list(take("layer_sizes")), [str(name).lower() for name in take("activations")]
    penalty, rates = take("kernel_regularizer", None) or "", take("dropout_rates", None) or [0]
    if penalty not in ("", "l1", "l2", "l1_l2"):
        raise InputError(f"kernel_regularizer is {penalty!r}. Choose l1, l2, l1_l2 or null.")
    if penalty:  # NN4CAST puts the penalty on a further first layer
        layers, activations = layers[:1] + layers, ["relu", *activations]
    paper = {
        "layers": layers,
        "activations": activations,
        "l1": 0.01 if "l1" in penalty else 0,
        "l2": 0.01 if "l2" in penalty else 0,
        "dropout": rates[0] if take("use_dropout", True) else 0,
        "learning_rate": take("learning_rate"),
        "epochs": take("epochs"),
        "convolutions": take("num_conv_layers", 0),
        "batch_norm": take("use_batch_norm", True),
        "he_normal": take("use_initializer", True),
        "input_skip": take("use_init_skip_connections", take("use_initial_skip_connections", False)),
        "layer_skips": take("use_inter_skip_connections", take("use_intermediate_skip_connections", False)),
    }
    translated = {
        "predictors": [x],
        "predictand": y,
        "years": [first + shift, last],
        "models": ["paper", "network", "ridge", "pcr", "cca"],
        "paper": paper,
        "scheme": {"name": "hold-out", **scheme},
        "significance": take("p_value", 0.05),
    }
    notes = [
        "These are NN4CAST's settings. Unlike there, the last layer size and the kind of penalty count, "
        "detrending makes no jump, and two years are left out beside the test years."
    ]
    if len(rates) > 1:
        notes.append("Only the first of dropout_rates is used, as in NN4CAST.")
    for pattern, reason in _UNUSED_KEYS.items():
        if unused := [key for key in given if re.fullmatch(pattern, str(key))]:
            notes.append(f"Not used: {', '.join(unused)}, since {reason}.")
            given = {key: value for key, value in given.items() if key not in unused}
    return given | translated, notes
