from private_slurm.cli import main

raise SystemExit(main())
