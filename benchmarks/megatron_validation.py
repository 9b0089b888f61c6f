"""Megatron-LM's own start-up checks on a CPU: the peer that preflight is measured against.

Run it with a Python that has torch and triton, and with a checkout as the only argument. It reads
one launch to a line, as JSON with `args`, `gpus`, `arch` and `env`, and prints each again with
`error`, which is empty if the checks pass. It goes as far as Megatron-LM can without ranks: the
parser, `validate_args`, the micro-batch calculator and `TransformerConfig`.
"""

import contextlib
import io
import json
import logging
import os
import sys
import typing
import warnings
from importlib import import_module
from types import SimpleNamespace
from typing import Any
from unittest import mock

CAPABILITY = {"ampere": 8, "hopper": 9, "blackwell": 10}


def validate(launch: dict[str, Any]) -> None:
    arguments = import_module("megatron.training.arguments")
    batches = import_module("megatron.core.num_microbatches_calculator")
    major = CAPABILITY[launch["arch"]]
    with (
        mock.patch.dict(os.environ, launch["env"], WORLD_SIZE=str(launch["gpus"])),
        mock.patch("sys.argv", ["pretrain_gpt.py", *launch["args"]]),
        mock.patch("torch.cuda.get_device_properties", return_value=SimpleNamespace(major=major)),
        mock.patch("torch.cuda.get_device_capability", return_value=(major, 0)),
    ):
        args = arguments.parse_args()
        arguments.validate_args(args)
        batches.ConstantNumMicroBatchesCalculator(
            global_batch_size=args.global_batch_size,
            micro_batch_size=args.micro_batch_size,
            data_parallel_size=args.data_parallel_size * getattr(args, "gtp_weight_remat_size", 1),
            decrease_batch_size_if_needed=args.decrease_batch_size_if_needed,
            rank=1,
        )
        arguments.core_transformer_config_from_args(args)


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    os.environ.pop("CUDA_DEVICE_MAX_CONNECTIONS", None)
    warnings.simplefilter("ignore")
    vars(typing).setdefault("override", lambda method: method)  # new in Python 3.12
    logging.disable()
    # Help texts take most of the time to build a parser. Later launches reuse those of the first.
    factory = import_module("megatron.training.arguments").ArgumentGroupFactory
    read_help, texts = factory._get_field_docstrings, dict[type, object]()
    factory._get_field_docstrings = lambda self, cls: (
        texts[cls] if cls in texts else texts.setdefault(cls, read_help(self, cls))
    )
    for launch in map(json.loads, sys.stdin.readlines()):  # its `exit()` closes the input
        error = ""
        try:
            with (
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.redirect_stderr(io.StringIO()),
            ):
                validate(launch)
        except (Exception, SystemExit) as failure:
            error = repr(failure)
        print(json.dumps({**launch, "error": error}))


if __name__ == "__main__":
    main()
