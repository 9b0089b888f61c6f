version: 1
claims:
  - quote: 1.10 | `model_layers` is inserted third
    evidence:
      - name: get_cpu_offload_context(model_layers)
        releases: transformer-engine>=1.10
      - file: transformer_engine/pytorch/cpu_offload.py
        symbol: get_cpu_offload_context
        contains: '= 1, model_layers: int = 1, offload_activations'
        releases: transformer-engine>=1.10
  - quote: 2.3 | `offload_weights` defaults to False, and has no effect
    evidence:
      - file: transformer_engine/pytorch/cpu_offload.py
        symbol: get_cpu_offload_context
        contains: ['offload_weights: bool = False', offload_weights=True does not have any]
        releases: transformer-engine>=2.3
  - quote: 2.5 | gains `double_buffering`
    evidence:
      - name: get_cpu_offload_context(double_buffering)
        releases: transformer-engine>=2.5
  - quote: 2.10 | gains `manual_synchronization`, `retain_pinned_cpu_buffers` and `offload_stream`
    evidence:
      - name: get_cpu_offload_context(manual_synchronization)
        releases: transformer-engine>=2.10
      - name: get_cpu_offload_context(retain_pinned_cpu_buffers)
        releases: transformer-engine>=2.10
      - name: get_cpu_offload_context(offload_stream)
        releases: transformer-engine>=2.10
  - quote: 2.10 | returns a third value with `manual_synchronization`
    evidence:
      - file: transformer_engine/pytorch/cpu_offload.py
        symbol: get_cpu_offload_context
        contains: 'if manual_synchronization: return contextlib.nullcontext(), lambda x: x, None'
        releases: transformer-engine>=2.10
  - quote: 2.10 | ignores those three options with `NVTE_CPU_OFFLOAD_V1=1`
    evidence:
      - file: transformer_engine/pytorch/cpu_offload.py
        symbol: get_cpu_offload_context
        contains:
          - 'if NVTE_CPU_OFFLOAD_V1: return v1_code_path.get_cpu_offload_context('
          - offload_weights=offload_weights, double_buffering=double_buffering, )
        releases: transformer-engine>=2.10
  - quote: 2.10 | ignores `double_buffering` without that variable
    evidence:
      - file: transformer_engine/pytorch/cpu_offload.py
        symbol: get_cpu_offload_context
        contains: 'double_buffering: bool = False, # pylint: disable=unused-argument'
        releases: transformer-engine>=2.10
  - quote: The signature is the same from 2.10 to 2.21
    evidence:
      - file: transformer_engine/pytorch/cpu_offload.py
        symbol: get_cpu_offload_context
        contains:
          - '( enabled: bool = False, num_layers: Optional[int] = 1, model_layers: int = 1, offload_activations: bool = True,
            offload_weights: bool = False, double_buffering: bool = False,'
          - 'manual_synchronization: bool = False, retain_pinned_cpu_buffers: bool = False, offload_stream:
            Optional[torch.cuda.Stream] = None, ):'
        releases: transformer-engine>=2.10
