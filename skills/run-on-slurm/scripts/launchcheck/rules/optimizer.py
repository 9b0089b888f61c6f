"""The two kinds of FSDP, and the distributed optimizer."""

from __future__ import annotations

from ..edits import drop, use
from ..rule import EP, PP, TP, Check, in_validation, needs, refuses

TORCH = "--use-torch-fsdp2"
MEGATRON = "--use-megatron-fsdp"
DISTRIBUTED = "--use-distributed-optimizer"
GATHER = "--overlap-param-gather"

CHECKS = (
    refuses(
        "torch-fsdp2",
        TORCH,
        f"{PP} >1",
        in_validation("assert args.pipeline_model_parallel_size == 1"),
    ),
    refuses(
        "torch-fsdp2",
        TORCH,
        f"{EP} >1",
        in_validation("assert args.expert_model_parallel_size == 1"),
    ),
    refuses(
        "torch-fsdp2",
        TORCH,
        DISTRIBUTED,
        in_validation('assert not args.use_distributed_optimizer, \\ "--use-torch-fsdp2'),
    ),
    refuses("torch-fsdp2", TORCH, "--fp16", in_validation("assert not args.fp16, \\")),
    needs(
        "torch-fsdp2",
        TORCH,
        "--no-gradient-accumulation-fusion",
        in_validation("assert not args.gradient_accumulation_fusion"),
    ),
    needs(
        "torch-fsdp2",
        TORCH,
        "--untie-embeddings-and-output-weights",
        in_validation("assert args.untie_embeddings_and_output_weights"),
    ),
    needs(
        "torch-fsdp2",
        TORCH,
        "--ckpt-format torch_dist|torch_dcp",
        in_validation("args.ckpt_format in ('torch_dist', 'torch_dcp')"),
    ),
    needs(
        "torch-fsdp2",
        TORCH,
        "--optimizer adam|sgd",
        in_validation("assert not args.use_torch_fsdp2"),
    ),
    needs(
        "torch-fsdp2",
        "--ckpt-format torch_dcp",
        TORCH,
        in_validation("assert args.use_torch_fsdp2"),
    ),
    refuses(
        "torch-fsdp2",
        "--ckpt-format torch_dcp",
        f"{TP} >1",
        in_validation("assert args.tensor_model_parallel_size <= 1"),
    ),
    needs(
        "megatron-fsdp",
        MEGATRON,
        "--ckpt-format fsdp_dtensor",
        in_validation('assert args.ckpt_format == "fsdp_dtensor"'),
    ),
    needs(
        "megatron-fsdp",
        MEGATRON,
        "--optimizer adam|sgd",
        in_validation("assert args.optimizer in ('sgd', 'adam')"),
    ),
    needs(
        "megatron-fsdp",
        "--ckpt-format fsdp_dtensor",
        MEGATRON,
        in_validation('assert args.use_megatron_fsdp, "--ckpt-format'),
    ),
    Check(
        "megatron-fsdp",
        lambda c: (
            c.use_megatron_fsdp and c.megatron_fsdp_version == 2 and c.use_distributed_optimizer
        ),
        f"--megatron-fsdp-version 2 cannot go with {DISTRIBUTED}",
        in_validation("if args.megatron_fsdp_version == 2:"),
        [drop(DISTRIBUTED)],
    ),
    needs(
        "optimizer",
        GATHER,
        f"{DISTRIBUTED}, {MEGATRON}, --optimizer dist_muon",
        in_validation("assert args.use_distributed_optimizer or args.use_megatron_fsdp"),
    ),
    needs(
        "optimizer",
        GATHER,
        "--overlap-grad-reduce",
        in_validation("assert args.overlap_grad_reduce"),
    ),
    Check(
        "optimizer",
        lambda c: (
            c.fp8_param_gather
            and c.checkout.trains
            and not (c.use_distributed_optimizer or c.use_torch_fsdp2 or c.use_megatron_fsdp)
        ),
        f"--fp8-param-gather needs {DISTRIBUTED} or FSDP",
        in_validation("assert args.use_distributed_optimizer or args.use_torch_fsdp2"),
        [use(DISTRIBUTED), drop("--fp8-param-gather")],
    ),
)
