"""Compares a training run with golden values, as Megatron-LM's CI does. Used by golden.py."""
