"""Entry point of `python -m doctruth`."""

from doctruth.cli import main

raise SystemExit(main())
