"""The start-up rules, in the order in which they are reported."""

from . import basics, connections, experts, grid, ignored, layers, memory, model, optimizer

CHECKS = (
    *basics.CHECKS,
    *grid.CHECKS,
    *model.CHECKS,
    *layers.CHECKS,
    *experts.CHECKS,
    *memory.CHECKS,
    *optimizer.CHECKS,
    *connections.CHECKS,
    *ignored.CHECKS,
)
# `--yaml-cfg` replaces the other flags, and is validated by other code.
YAML_CHECKS = (connections.YAML_CHECK, ignored.YAML_CHECK)
