import sys

from megatron_skills.cli import main

sys.exit(main())
