"""Replaying a step on a GPU. A small network's step takes far longer to start, kernel by kernel, than to run."""

from collections.abc import Callable

import torch
from torch import Tensor

from kingmaker.training.engine.model import Batch


class Replayed:
    """`step` as a CUDA graph for each number of rows. Other dimensions are padded with zeros to the longest so far.

    Running `step` twice must do no more than running it once, since it is rehearsed before it is recorded.
    """

    def __init__(self, step: Callable[[Batch], Tensor], device: torch.device) -> None:
        self._step, self._device = step, device
        self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Batch, Tensor]] = {}

    def __call__(self, batch: Batch) -> Tensor:
        rows = len(next(iter(batch.values())))
        known = self._graphs.get(rows)
        if known is None or any(values.numel() > known[1][name].numel() for name, values in batch.items()):
            self._graphs[rows] = self._recorded({name: values.to(self._device) for name, values in batch.items()})
        graph, inputs, result = self._graphs[rows]
        for name, values in batch.items():
            if values.shape == inputs[name].shape:
                inputs[name].copy_(values, non_blocking=True)
            else:
                inputs[name].zero_()[tuple(map(slice, values.shape))] = values.to(self._device, non_blocking=True)
        graph.replay()
        return result.clone()

    def _recorded(self, inputs: Batch) -> tuple[torch.cuda.CUDAGraph, Batch, Tensor]:
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.random.fork_rng([self._device]), torch.cuda.stream(self._stream):
            self._step(inputs)
        # The loader's threads pin memory meanwhile, which the default mode forbids.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            result = self._step(inputs)
        return graph, inputs, result
