"""For each situation: what happened, and the next step."""

ADVICE = {
    "finished": (
        "The run reached its end with no sign of a failure.",
        "Check that the last iteration and checkpoint are the ones that you expect.",
    ),
    "running": (
        "The log shows no failure, but not the run's end either.",
        "Ask squeue or sacct for the job's state. If it runs and the log has stalled, it may hang.",
    ),
    "raised": (
        "An exception was raised, and not for a lost peer or a timeout.",
        "Read the whole traceback, which ends at the first line quoted, and fix what it names.",
    ),
    "raised-everywhere": (
        "Every rank raised, so suspect the arguments or the environment and not a node.",
        "Fix what the message names, and check the arguments with preflight.py before you submit.",
    ),
    "launcher": (
        "torchrun itself raised.",
        "Read its traceback, and check its options and paths on every node.",
    ),
    "network": (
        "NCCL failed on a system call or a connection. A peer can be the reason.",
        "Run again with NCCL_DEBUG=INFO and read the first NCCL WARN line.",
    ),
    "gpu-memory": (
        "A GPU ran out of memory.",
        "Lower --micro-batch-size, add --recompute-activations, or raise TP or PP.",
    ),
    "host-memory": (
        "The host ran out of memory, not a GPU.",
        "Compare MaxRSS from sacct with --mem. Raise --mem, or lower --num-workers.",
    ),
    "sent-signal": (
        "A process was killed from outside, which is often for want of host memory.",
        "Compare MaxRSS from sacct with --mem, and look in the node's dmesg for the OOM killer.",
    ),
    "crash": (
        "A process crashed in native code.",
        "Read the stack below `Fatal Python error`. If there is none, set PYTHONFAULTHANDLER=1.",
    ),
    "exited": (
        "A rank exited with an error status, and left no traceback.",
        "Add its stderr if that went to another file. Else look for a sys.exit with that status.",
    ),
    "hang": (
        "A collective timed out.",
        "Find what the missing rank was doing: see Hangs in references/diagnosis.md.",
    ),
    "port-in-use": (
        "The rendezvous could not listen on its port.",
        "Derive MASTER_PORT from the job id, and start one launcher for each node, not each GPU.",
    ),
    "no-address": (
        "The rendezvous address does not resolve.",
        "Run `getent hosts` on that name from a compute node, and correct MASTER_ADDR.",
    ),
    "never-met": (
        "Not all launchers or ranks reached the rendezvous.",
        "Check that all nodes get one address, port and --nnodes, and each its own --node-rank.",
    ),
    "time-limit": (
        "Slurm ended the job at its time limit.",
        "Lower --exit-duration-in-mins or raise --time. If progress stopped long before, it hung.",
    ),
    "idle-limit": (
        "Slurm ended the job at its time limit, and the log shows no training step.",
        "Before you raise --time, check the rendezvous: its address, port and count of nodes.",
    ),
    "node-failure": (
        "Slurm lost a node.",
        "Submit again with --exclude for that node. `sinfo -R` lists the nodes that are down.",
    ),
    "requeued": (
        "Slurm preempted or requeued the job, and the log shows no later attempt.",
        "Look for the job in squeue, and submit it again only if it is gone.",
    ),
    "cancelled": (
        "The job was cancelled from outside.",
        "`sacct -j JOB_ID --format=State%30` says by whom. Find out why before you submit again.",
    ),
    "vanished": (
        "Ranks lost a peer, and these logs do not say how it ended.",
        "Add the job's own log, which has the exit codes, and ask sacct for the job's state.",
    ),
    "signalled": (
        "The job got a signal, and these logs do not say who sent it.",
        "Add the job's error file if it has one, and ask sacct for the job's state.",
    ),
    "unexplained": (
        "Something failed, with no sign that this script knows.",
        "Read the log around the lines quoted, and ask sacct for the job's state and exit code.",
    ),
    "never-ran": (
        "Slurm could not start a task or its container, so no rank is at fault.",
        "Check the image, the mounts and the program's path on the node that srun names.",
    ),
    "not-started": (
        "The log shows neither a failure nor a training step.",
        "Add the job's other files. If it still runs, it is starting or waits at the rendezvous.",
    ),
    "no-job": (
        "The input is empty, or does not look like the log of a training job.",
        "Check the path: `scontrol show job JOB_ID` gives StdOut and StdErr.",
    ),
}
