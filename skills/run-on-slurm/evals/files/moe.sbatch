#!/bin/bash
#SBATCH --job-name=moe-8x
#SBATCH --nodes=2
#SBATCH --gpus-per-node=8
#SBATCH --ntasks-per-node=1
#SBATCH --time=08:00:00

export CUDA_DEVICE_MAX_CONNECTIONS=1
TP=2
EP=16

MODEL=(
  --num-layers 24 --hidden-size 2048 --num-attention-heads 16
  --seq-length 4096 --max-position-embeddings 4096
  --num-experts 16 --disable-bias-linear --bf16
)
TRAINING=(
  --micro-batch-size 1 --global-batch-size 256 --train-iters 5000 --lr 3e-4 --eval-interval 500
  --mock-data --tokenizer-type NullTokenizer --vocab-size 32000
)

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun python -m torch.distributed.run --nnodes "$SLURM_NNODES" --nproc-per-node 8 \
  --rdzv-backend c10d --rdzv-endpoint "$first_node:29500" pretrain_gpt.py \
  "${MODEL[@]}" "${TRAINING[@]}" --tensor-model-parallel-size $TP --expert-model-parallel-size $EP
