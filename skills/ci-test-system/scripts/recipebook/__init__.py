"""Reads a Megatron-LM checkout's recipes and the CI that selects from them. Runs none of it."""
