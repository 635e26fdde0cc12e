import os
import signal
import socket

import pytest
from distributed import LocalCluster

from cache_harness import UserError
from cache_harness.logs import ReadOptions, replay_logs, workers
from traffic import mixed_agents, write_log


def test_two_workers_give_what_one_process_gives_even_if_one_is_killed(tmp_path, monkeypatch):
    log = write_log(tmp_path / "log.jsonl", mixed_agents("anthropic"), 12, 20)
    alone = replay_logs([log])
    monkeypatch.setattr(workers, "BYTES_PER_TASK", 500_000)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        options = ReadOptions(scheduler=cluster.scheduler_address)
        assert replay_logs([log], options).events == alone.events
        victim, killed = cluster.workers[0].pid, []

        def kill_part_way(message):
            if "has read 3 of" in message:
                killed.append(os.kill(victim, signal.SIGKILL))

        survived = replay_logs([log], options, kill_part_way)
    assert killed and survived.events == alone.events
    assert [record.line for record in survived.records] == list(range(1, 241))


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        options = ReadOptions(scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(UserError, match="the cluster could not read"):
            replay_logs([write_log(tmp_path / "log.jsonl", mixed_agents("chat"), 1, 1)], options)
