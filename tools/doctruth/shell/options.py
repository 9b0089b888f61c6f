"""The options of the outside programs through which commands are launched.

In a table, spellings of one option are joined by `/`, and `=` marks one that takes a value.
"""


def _table(text: str) -> dict[str, bool]:
    return {
        name: entry.endswith("=") for entry in text.split() for name in entry.rstrip("=").split("/")
    }


# Slurm 22.05 to 26.11.
_SLURM = """
-A/--account= --acctg-freq= --bb= --bbf= -b/--begin= -D/--chdir= --cluster-constraint=
-M/--clusters/--cluster= --comment= --consolidate-segments -C/--constraint= --container=
--container-id= --context= --contiguous -S/--core-spec= --cores-per-socket= --cpu-freq=
--cpus-per-gpu= -c/--cpus-per-task= --deadline= --delay-boot= -d/--dependency= -m/--distribution=
-e/--error= -x/--exclude= --exclusive --export= --extra= -B/--extra-node-info= --gid= --gpu-bind=
--gpu-freq= -G/--gpus= --gpus-per-node= --gpus-per-socket= --gpus-per-task= --gres= --gres-flags=
-h/--help --hint= -H/--hold -i/--input= -J/--job-name= -L/--licenses= --mail-type= --mail-user=
--mcs-label= --mem= --mem-bind= --mem-per-cpu= --mem-per-gpu= --mem-update= --mincpus= --network=
--nice -k/--no-kill -F/--nodefile= -w/--nodelist= -N/--nodes= -n/--ntasks= --ntasks-per-core=
--ntasks-per-gpu= --ntasks-per-node/--tasks-per-node= --ntasks-per-socket= --ntasks-per-tres=
--oom-kill-step --open-mode= -o/--output= -O/--overcommit -s/--oversubscribe --parsable
-p/--partition= --power= --prefer= --priority= --profile= --propagate -q/--qos= -Q/--quiet --reboot
--reservation= --resources= --resv-ports --runtime= --segment= --signal= --sockets-per-node=
--spread-job --spread-segments --stepmgr --switches= --test-only --thread-spec= --threads-per-core=
-t/--time= --time-min= --tmp= --tres-bind= --tres-per-task= --uid= --usage --use-min-nodes
-v/--verbose -V/--version --wckey=
"""
_PYXIS = """
--container-image= --container-mounts= --container-workdir= --container-name= --container-save=
--container-env= --container-mount-home --no-container-mount-home --container-remap-root
--no-container-remap-root --container-entrypoint --no-container-entrypoint
--container-entrypoint-log --container-writable --container-readonly
"""
SBATCH = _table(f"""{_SLURM} {_PYXIS}
-a/--array= --batch= --export-file= --external --get-user-env --ignore-pbs --kill-on-invalid-dep=
--no-requeue --requeue -W/--wait --wait-all-nodes= --wrap=
""")
SRUN = _table(f"""{_SLURM} {_PYXIS}
--accel-bind= --async --bcast --bcast-exclude= --compress --cpu-bind/--cpu_bind= -X/--disable-status
--epilog= --exact --external-launcher --het-group= -I/--immediate --jobid= -K/--kill-on-bad-exit
-l/--label --mpi= --msg-timeout= --multi-prog -Z/--no-allocate --overlap -E/--preserve-env --prolog=
--pty --quit-on-interrupt -r/--relative= --send-libs --slurmd-debug= --task-epilog= --task-prolog=
-T/--threads= -u/--unbuffered -W/--wait= --wait-for-children --whole --x11
""")

# torch 2.13, which takes each long option with underscores too.
_TORCHRUN = _table("""
--nnodes= --nproc-per-node= --rdzv-backend= --rdzv-endpoint= --rdzv-id= --rdzv-conf= --standalone
--max-restarts= --monitor-interval= --start-method= --event-log-handler= --role= -m/--module
--no-python --run-path --log-dir= -r/--redirects= -t/--tee= --local-ranks-filter= --node-rank=
--duplicate-stdout-filters= --duplicate-stderr-filters= --master-addr= --master-port= --local-addr=
--logs-specs= --numa-binding= --signals-to-handle= --shutdown-timeout= --virtual-local-rank
--use-env
""")
TORCHRUN = _TORCHRUN | {
    f"--{k[2:].replace('-', '_')}": v for k, v in _TORCHRUN.items() if len(k) > 2
}

UV = _table("""
--extra= --all-extras --no-extra= --dev --no-dev --only-dev --group= --no-group= --only-group=
--no-default-groups --all-groups -m/--module --no-editable --exact --inexact --env-file= -w/--with=
--with-editable= --with-requirements= --isolated --active --no-sync --locked --frozen -s/--script
--all-packages --package= --no-project --python-platform= --index= --default-index= -i/--index-url=
--extra-index-url= -f/--find-links= --no-index --index-strategy= -U/--upgrade -P/--upgrade-package=
--resolution= --prerelease= --exclude-newer= --no-sources --reinstall --reinstall-package=
--link-mode= -C/--config-setting= --no-build-isolation --no-build-isolation-package= -n/--no-cache
--cache-dir= --refresh --refresh-package= -p/--python= -q/--quiet -v/--verbose --color= --offline
--no-progress --directory= --project= --config-file= --no-config --no-install-project --dry-run
--no-install-package= --from= --system --system-site-packages
""")
PYTHON = _table("-W= -X= --check-hash-based-pycs= -u -B -E -I -O -OO -P -S -s -b -d -i -q -v")
SHELL = _table(
    "-o= -O= -eo= -euo= -euxo= --rcfile= --login --norc --noprofile -e -u -x -l -n -v -eu -ex -eux"
)
MAKE = _table("-C/--directory= -f/--file/--makefile= -I= -o= -W= -l=")

# Programs that run the rest of their command line, with the number of operands that come first.
WRAPPERS: dict[str, tuple[dict[str, bool], int]] = {
    "sudo": (_table("-u= -g= -E -H -n"), 0),
    "env": (_table("-u/--unset= -i"), 0),
    "time": (_table("-f= -o= -v -p"), 0),
    "exec": (_table("-a="), 0),
    "nohup": ({}, 0),
    "nice": (_table("-n="), 0),
    "stdbuf": (_table("-o= -e= -i="), 0),
    "timeout": (_table("-s/--signal= -k/--kill-after= --foreground --preserve-status"), 1),
    "srun": (SRUN, 0),
    "mpirun": (_table("-n/-np= -x= -H/--host= --allow-run-as-root --oversubscribe"), 0),
    "uvx": (UV, 0),
    "uv run": (UV, 0),
    "poetry run": ({}, 0),
    "pdm run": ({}, 0),
    "pipenv run": ({}, 0),
    "conda run": (_table("-n/--name= -p/--prefix= --no-capture-output --live-stream"), 0),
}

# pytest 9.
PYTEST = _table("""
-k= -m= --markers -x/--exitfirst --maxfail= --strict-config --strict-markers --strict
-W/--pythonwarnings= --max-warnings= --collectonly/--collect-only/--co --pyargs --ignore=
--ignore-glob= --deselect= --confcutdir= --noconftest --keepduplicates/--keep-duplicates
--collect-in-virtualenv --continue-on-collection-errors --import-mode= -c/--config-file= --rootdir=
--basetemp= --durations= --durations-min= --fixtures/--funcargs --fixtures-per-test -V/--version
-h/--help -p= --disable-plugin-autoload --traceconfig/--trace-config --debug -o/--override-ini=
-v/--verbose --no-header --no-summary --no-fold-skipped --force-short-summary -q/--quiet
--verbosity= -r/--report-chars= --disable-warnings/--disable-pytest-warnings -l/--showlocals
--no-showlocals --tb= --xfail-tb --show-capture= --fulltrace/--full-trace --color= --code-highlight=
--pdb --pdbcls= --trace --capture= -s --runxfail --pastebin= --assert= --junitxml/--junit-xml=
--junitprefix/--junit-prefix= --doctest-modules --doctest-report= --doctest-glob=
--doctest-ignore-import-errors --doctest-continue-on-failure --lf/--last-failed --ff/--failed-first
--nf/--new-first --cache-show --cache-clear --lfnf/--last-failed-no-failures=
--setuponly/--setup-only --setupshow/--setup-show --setupplan/--setup-plan --sw/--stepwise
--sw-skip/--stepwise-skip --sw-reset/--stepwise-reset --log-level= --log-format= --log-date-format=
--log-cli-level= --log-cli-format= --log-cli-date-format= --log-file= --log-file-mode=
--log-file-level= --log-file-format= --log-file-date-format= --log-auto-indent= --log-disable=
""")

# Well-known pytest plugins, with how the long options of each begin.
PYTEST_PLUGINS = {
    "pytest-asyncio": "--asyncio",
    "pytest-benchmark": "--benchmark",
    "pytest-cov": "--cov --no-cov",
    "pytest-django": "--ds --dc --reuse-db --create-db --nomigrations --no-migrations --migrations",
    "pytest-env": "",
    "pytest-forked": "--forked",
    "pytest-html": "--html --self-contained-html --css",
    "pytest-mock": "",
    "pytest-random-order": "--random-order",
    "pytest-randomly": "--randomly",
    "pytest-repeat": "--count --repeat-scope",
    "pytest-rerunfailures": "--reruns --only-rerun --rerun-except --fail-on-flaky --force-reruns",
    "pytest-runner": "",
    "pytest-shard": "--shard-id --num-shards",
    "pytest-split": "--splits --group --store-durations --durations-path --splitting-algorithm",
    "pytest-testmon": "--testmon --no-testmon",
    "pytest-timeout": "--timeout --session-timeout",
    "pytest-xdist": "--numprocesses --maxprocesses --dist --max-worker-restart --tx --looponfail",
    "hypothesis": "--hypothesis",
    "inline-snapshot": "--inline-snapshot",
    "syrupy": "--snapshot",
}

OUTSIDE_OPTIONS = frozenset({*SBATCH, *SRUN, *TORCHRUN, *UV, *PYTEST})
