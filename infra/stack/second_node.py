"""One more Ray node on loopback, made as `ray.cluster_utils` makes its nodes.

`ray start --address` cannot do it: it insists on the machine's outside address.
"""

import os
import sys

import psutil
from ray._private.node import Node
from ray._private.parameter import RayParams


def main(host: str, cpus: int, store_bytes: int, folder: str) -> None:
    parameters = RayParams(
        gcs_address=os.environ["RAY_ADDRESS"],
        node_ip_address=host,
        num_cpus=cpus,
        num_gpus=0,
        temp_dir=folder,  # in the head's, it would delete a job's code in order to unpack its own copy
        object_store_memory=store_bytes,
        include_log_monitor=False,
        node_manager_port=0,
        dashboard_agent_listen_port=0,
        min_worker_port=0,
        max_worker_port=0,
    )
    node = Node(parameters, head=False, shutdown_at_exit=True, spawn_reaper=True)
    psutil.Process(node.all_processes["raylet"][0].process.pid).wait()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
