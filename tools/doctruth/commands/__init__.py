"""The subcommands. Each module has `add_arguments(parser)` and `run(args)`, the exit status."""

TARGET_HELP = "the checkout that the docs describe; NAME=DIR where the settings name several"
