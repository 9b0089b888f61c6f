# A small GPT on 8 GPUs (TP 2 x PP 2 x DP 2). It needs no data files.
TEST_TYPE: ckpt-resume  # trains, then resumes from half-way and compares both
METRICS: [lm loss, num-zeros]
ENV_VARS:
  CUDA_DEVICE_MAX_CONNECTIONS: 1  # TP on H100 demands it
  # With --deterministic-mode, these let the loss be compared exactly.
  NCCL_ALGO: Ring
  NVTE_ALLOW_NONDETERMINISTIC_ALGO: 0
  CUBLAS_WORKSPACE_CONFIG: ":4096:8"
MODEL_ARGS:
  # What the case tests. `true` gives a bare flag; to turn one off, delete it.
  --tensor-model-parallel-size: 2
  --pipeline-model-parallel-size: 2
  --use-distributed-optimizer: true

  --num-layers: 4
  --hidden-size: 256
  --num-attention-heads: 4
  --seq-length: 256
  --max-position-embeddings: 256
  --bf16: true
  --deterministic-mode: true
  --attention-backend: unfused
  --no-gradient-accumulation-fusion: true

  --mock-data: true
  --tokenizer-type: NullTokenizer
  --vocab-size: 4096
  --micro-batch-size: 2
  --global-batch-size: 16
  --lr: 0.0003
  --train-iters: 50
  --lr-decay-iters: 50
  --eval-interval: 50
  --eval-iters: 0

  --save: ${CHECKPOINT_SAVE_PATH}
  --load: ${CHECKPOINT_LOAD_PATH}
  --save-interval: 25  # the second run starts at half of --train-iters

  # The metrics are read from TensorBoard's files.
  --tensorboard-dir: ${TENSORBOARD_PATH}
  --log-interval: 1
  --log-num-zeros-in-grad: true
