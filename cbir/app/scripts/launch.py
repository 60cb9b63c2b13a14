"""Starts the ranks of `trainer=ddp`, which all run each job; the first alone prints and logs."""

import atexit
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, cast

import hydra
from omegaconf import DictConfig
from torch import distributed as dist

from cbir.config import device_of, plain
from cbir.errors import CbirError
from cbir.progress import counted, say
from cbir.training.ranks import ALONE, NothingToShare, RankLost, Ranks, explaining_lost_ranks
from cbir.training.trainer_options import resolve_options

# The others wait while rank 0 evaluates or draws. They notice at once if it ends.
PATIENCE = timedelta(days=365)


def trainer_options(config: DictConfig) -> dict[str, Any]:
    """The trainer's options, with a new instance of any callback that a `_target_` names."""
    options = hydra.utils.instantiate(config.trainer, _convert_="all")
    return resolve_options(options | {"accelerator": device_of(config).type})


class Launcher(ExitStack):
    """Runs the jobs of a sweep, all on the same ranks."""

    def __init__(self, script: str, typed: Sequence[str]) -> None:
        super().__init__()
        # Lightning runs the command again with overrides added, and Hydra wants those together.
        in_order = sorted(typed, key=lambda word: "=" in word and not word.startswith("-"))
        as_subcommand = script in sys.orig_argv and Path(sys.argv[0]).stem != script
        self._arguments = [script, *in_order] if as_subcommand else in_order
        self._first: dict[str, Any] | None = None
        self._ranks = ALONE

    def run(self, job: Callable[[Ranks], None], config: DictConfig, run_folder: Path) -> None:
        options = resolve_options(plain(config.trainer) | {"accelerator": device_of(config).type})
        if self._first is None:
            self._first = options
            if options["strategy"] != "auto":
                self._ranks = self.enter_context(self._connected(config, run_folder))
        elif options != self._first and {options["strategy"], self._first["strategy"]} != {"auto"}:
            raise CbirError("with trainer=ddp, all the jobs of a sweep must have the same trainer")
        with _quietly(self._ranks), explaining_lost_ranks():
            with suppress(NothingToShare):
                job(self._ranks)
            self._ranks.exchange()

    @contextmanager
    def _connected(self, config: DictConfig, run_folder: Path) -> Iterator[Ranks]:
        if (options := trainer_options(config))["strategy"] != "ddp":
            raise CbirError(f"the scripts take the strategy ddp, not {options['strategy']}")
        from cbir.training.loop import launch

        sys.argv[1:] = self._arguments
        strategy = launch(options)
        patient = cast(dist.ProcessGroup, dist.new_group(timeout=PATIENCE, backend="gloo"))
        ranks = Ranks(strategy.global_rank, strategy.world_size, patient)
        if ranks.exchange(run_folder)[0] != run_folder:  # under torchrun, Hydra made one a rank
            with suppress(OSError):
                run_folder.rmdir()
        if ranks.is_first:
            say(f"Running on {counted(ranks.size, 'rank')} over {dist.get_backend()}")
        else:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # rank 0 answers Ctrl-C
        assert strategy.launcher is not None
        # NCCL would wait for a rank that has failed until it timed out. Windows has no SIGKILL.
        atexit.register(kill := strategy.launcher.kill, getattr(signal, "SIGKILL", signal.SIGTERM))
        yield ranks
        atexit.unregister(kill)
        dist.destroy_process_group()


@contextmanager
def _quietly(ranks: Ranks) -> Iterator[None]:
    """Silences every rank but the first and sends it their errors, so each is told once."""
    if ranks.is_first:
        yield
        return
    try:
        with Path(os.devnull).open("w") as void, redirect_stdout(void), redirect_stderr(void):
            yield
    except CbirError as error:
        with suppress(RankLost):
            if not isinstance(error, RankLost):
                ranks.exchange(CbirError(str(error)))
        sys.exit(0)  # a failure would have the launcher kill rank 0 before it has said why
