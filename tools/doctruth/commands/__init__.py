"""The subcommands. Each module has `add_arguments(parser)` and `run(args)`, the exit status."""

TARGET_HELP = (
    "what the docs describe: a folder, DIR@REV, DIST==VERSION or installed:DIST[@ENV]; "
    "put NAME= first where the settings name several targets"
)
