"""Whether training can use a GPU, settled before it starts."""

import shutil
import subprocess
import warnings

import torch

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import notice


def installed_gpus() -> list[str]:
    """By the driver's account, whatever PyTorch makes of them."""
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.splitlines()


def gpu_fault() -> str | None:
    """Why this process cannot train on a GPU. Running a kernel also finds an old driver, or a card too old or new."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").sum().item()
    except (AssertionError, RuntimeError) as error:
        names = " or the ".join(dict.fromkeys(installed_gpus())) or "GPU"
        return f"PyTorch {torch.__version__} cannot use the {names}: {str(error).strip().splitlines()[0]}"
    return None


def accepted(fault: str | None, required: bool) -> bool:
    """Whether to use the GPU. With a fault, training stops if it was `required`, and else says so and does without."""
    advice = "install a build of PyTorch that suits the card and its driver, or set ray.gpu=false"
    if fault and required:
        raise KingmakerError(f"{fault}; {advice}")
    if fault:
        notice(f"{fault}. Training on the CPU; {advice}")
    return not fault


def local_device(gpu: bool | None) -> str:
    """`gpu` is the setting `ray.gpu`."""
    wanted = bool(torch.cuda.is_available() or installed_gpus()) if gpu is None else gpu
    return "cuda" if wanted and accepted(gpu_fault(), bool(gpu)) else "cpu"
